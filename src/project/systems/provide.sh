# uv lives apart from the environments that it clears. It is installed from the root folder, where
# no .python-version can name an interpreter that is missing.
provide_uv() {
    uv --version >/dev/null 2>&1 || (
        cd / && {
            python3 -m pip install --quiet --target ~/.tools/uv uv 2>/dev/null ||
                { python3 -m venv ~/.tools/uv && ~/.tools/uv/bin/pip install --quiet uv; }
        } &&
            mkdir -p ~/.local/bin && ln -sf ~/.tools/uv/bin/uv ~/.local/bin/uv
    )
}

# provide TOOL: for a tool whose makers publish it as a Python package.
provide() {
    "$1" --version >/dev/null 2>&1 || { provide_uv && (cd / && uv tool install "$1"); }
}
