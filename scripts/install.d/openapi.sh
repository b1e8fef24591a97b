#!/usr/bin/env bash
# What keeps the practice GitHub honest: GitHub's OpenAPI description, its recorded responses,
# a schema validator, and the git program as a second client.
set -euo pipefail

tools=${FULLSEND_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/fullsend-test-tools}/openapi
packages=(@octokit/openapi@24.0.0 @octokit/fixtures@23.1.2 ajv@8.21.0 ajv-formats@3.0.1)

missing=()
command -v git >/dev/null || missing+=(git)
command -v node >/dev/null || missing+=(nodejs)
command -v npm >/dev/null || missing+=(npm)
if ((${#missing[@]})); then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
fi

if [[ ! -f $tools/installed || $(<"$tools/installed") != "${packages[*]}" ]]; then
  mkdir -p "$tools"
  npm install --prefix "$tools" --ignore-scripts --no-audit --no-fund --loglevel error "${packages[@]}"
  echo "${packages[*]}" >"$tools/installed"
fi
