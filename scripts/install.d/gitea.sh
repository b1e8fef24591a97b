#!/usr/bin/env bash
# A real Gitea for the contract suite. Debian has none, so it comes from conda-forge.
set -euo pipefail

# Gitea refuses to run as root, and no other user can read root's home.
prefix=${FULLSEND_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/fullsend-test-tools}/gitea
((EUID != 0)) || prefix=/usr/local/lib/fullsend-test-gitea

if [[ -x $prefix/bin/gitea ]] || command -v gitea >/dev/null; then exit 0; fi
if ! command -v micromamba >/dev/null; then
    echo "The tests need Gitea. Put gitea 1.25 on PATH, or install micromamba, which can fetch it." >&2
    exit 1
fi
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge gitea=1.25
