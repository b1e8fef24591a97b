# shellcheck shell=sh disable=SC2154
# Puts the reports of the run into one file, each as NUL, its path, NUL and its text.
# $hooks is the hooks' folder, and $java is set if Maven or Gradle was heard from.

for build in pom.xml build.gradle* settings.gradle* ./*/pom.xml ./*/build.gradle*; do
    [ ! -f "$build" ] || java=yes
done
{
    for log in "$hooks"/out/*.events; do
        [ ! -f "$log" ] || { printf '\0%s\0' "$log" && cat "$log"; }
    done
    for log in "$HOME"/*/meson-logs/testlog.junit.xml ./*/meson-logs/testlog.junit.xml; do
        # shellcheck disable=SC3013
        [ ! "$log" -nt "$hooks/out/began" ] || { printf '\0%s\0' "$log" && cat "$log"; }
    done
    # Folders of fixtures are left out: a build tool's own tests may hold reports.
    [ -z "$java" ] || find . \
        \( -name .git -o -name node_modules -o -name test-classes -o -name resources \) -prune -o \
        -type f -name 'TEST-*.xml' -newer "$hooks/out/began" \
        \( -path '*/surefire-reports/*' -o -path '*/failsafe-reports/*' -o -path '*/test-results/*' \) \
        -exec sh -c 'for file; do printf "\0%s\0" "$file"; cat "$file"; done' sh {} +
} >"$hooks/reports"
rm -rf "$hooks/out" "$HOME"/.venv*/lib/python3*/site-packages/fullsend_hook.pth \
    "${GRADLE_USER_HOME:-$HOME/.gradle}/init.d/fullsend.gradle"
[ -s "$hooks/reports" ] || exit 3
