#!/usr/bin/env bash
# The test runners whose reports are read. They go under /usr/local, where a sandbox sees them.
set -euo pipefail

runners=/usr/local/lib/fullsend-test-runners
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

missing=()
command -v automake >/dev/null || missing+=(automake)
command -v bats >/dev/null || missing+=(bats)
command -v busybox >/dev/null || missing+=(busybox)
command -v npm >/dev/null || missing+=(npm)
command -v rspec >/dev/null || missing+=(ruby-rspec)
[[ -f /usr/share/java/junit4.jar ]] || missing+=(junit4)
[[ -d /usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin ]] ||
    missing+=(libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java)
/usr/bin/python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
if ((${#missing[@]})); then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}"
fi

[[ -f $runners/installed ]] && exit 0
as_root install -d -o "$EUID" "$runners"
/usr/bin/python3 -m venv "$runners/python"
"$runners/python/bin/pip" install --quiet 'pytest==9.*' 'pytest-xdist==3.*' 'tox==4.*'
npm_install() { npm install --no-audit --no-fund --loglevel error --prefix "$@"; }
npm_install "$runners" --ignore-scripts ava@6 jest@30 mocha@11 tape@5 vitest@3
npm_install "$runners/newer" node@24
touch "$runners/installed"
