#!/usr/bin/env bash
# The pinned Claude Code and Codex that the tests run inside a sandbox, against the scripted model.
set -euo pipefail

packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4)
folder="${FULLSEND_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/fullsend-test-tools}/agent-clis"

if [ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ]; then
  exit 0
fi
if ! command -v npm >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" apt-get install -qy npm
fi
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "${packages[@]}"
echo "${packages[*]}" >"$folder/installed"
