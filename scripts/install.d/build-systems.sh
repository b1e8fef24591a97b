#!/usr/bin/env bash
# The build systems that the tests of unconfigured projects run.
set -euo pipefail

missing=()
command -v automake >/dev/null || missing+=(automake)
command -v bundle >/dev/null || missing+=(ruby-bundler)
command -v cmake >/dev/null || missing+=(cmake)
command -v go >/dev/null || missing+=(golang-go)
command -v gradle >/dev/null || missing+=(gradle)
command -v javac >/dev/null || missing+=(default-jdk-headless)
command -v make >/dev/null || missing+=(make)
command -v meson >/dev/null || missing+=(meson)
command -v mvn >/dev/null || missing+=(maven)
command -v rspec >/dev/null || missing+=(ruby-rspec)
[[ -f /usr/share/java/junit4.jar ]] || missing+=(junit4)
[[ -d /usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin ]] ||
    missing+=(libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java)
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
