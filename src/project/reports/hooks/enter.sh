# shellcheck shell=sh disable=SC2154
# Read by the shell that then runs the test command. $hooks is the hooks' folder, and $shim the
# text of shim.sh. A hook that finds no `out` folder does nothing.

[ ! -e "$hooks/out" ] || rm -rf "$hooks/out"
mkdir "$hooks/out"
: >"$hooks/out/began"

# Only for programs that exist, since a suite may ask whether they do.
for tool in bats cargo ctest go gradle mvn node prove; do
    if [ ! -x "$hooks/bin/$tool" ] && command -v "$tool" >/dev/null; then
        printf '#!%s\nhooks=%s\n%s' "$0" "$hooks" "$shim" >"$hooks/bin/$tool"
        set -- "$@" "$hooks/bin/$tool"
    fi
done
[ $# = 0 ] || chmod +x "$@"

# This one outlasts `PYTHONPATH=src pytest`.
for packages in "$HOME"/.venv*/lib/python3*/site-packages; do
    [ ! -w "$packages" ] ||
        echo "import sys; sys.path.append('$hooks/python'); import fullsend_hook" \
            >"$packages/fullsend_hook.pth"
done

# Gradle writes no report for tests that it thinks are up to date. Looking for a build file first
# would cost more than this does.
gradle=${GRADLE_USER_HOME:-$HOME/.gradle}/init.d
mkdir -p "$gradle"
echo 'allprojects { tasks.withType(Test).all { outputs.upToDateWhen { false } } }' \
    >"$gradle/fullsend.gradle"

export PATH="$hooks/bin:$PATH"
export PYTHONPATH="$hooks/python${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="--require=$hooks/node/hook.cjs${NODE_OPTIONS:+ $NODE_OPTIONS}"
export RUBYOPT="-r$hooks/hook.rb${RUBYOPT:+ $RUBYOPT}"
