# Where the interpreter that the project asks for cannot be had, the usual one is tried.
usual_python() {
    (cd / && python3 -c 'import sys; print(sys.executable)')
}

new_environment() {
    uv venv --quiet --clear --seed "$VIRTUAL_ENV" ||
        uv venv --quiet --clear --seed --no-project --python "$(usual_python)" "$VIRTUAL_ENV"
}

# What the tests may do without is installed together if it can be, and else one by one.
install_optional() {
    uv pip install "$@" && return
    for requirement; do
        optional "$requirement" uv pip install "$requirement" || return
    done
}

# install_dependencies '.[extras]': all that the package needs, without the package. If its own
# code keeps it from saying what that is, the build is left to fail. uv would trust what a
# setup.py said before unless the file is newer.
install_dependencies() {
    touch -c setup.py pyproject.toml
    if echo "-e $1" | uv pip compile --quiet --no-header --no-annotate --emit-index-url - >~/.resolved.txt; then
        sed '/^-e \.$/d' ~/.resolved.txt | uv pip install -r -
    else
        ! uv pip install --quiet --dry-run --no-deps -e .
    fi
}

# Brings the build's own requirements into the cache.
cache_for_build() {
    rm -rf ~/.build-requirements &&
        UV_CONSTRAINT=/dev/null uv pip install --quiet --target ~/.build-requirements "$@"
}
