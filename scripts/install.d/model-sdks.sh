#!/usr/bin/env bash
# What keeps the scripted model and the built-in agent honest: Anthropic's and OpenAI's own SDKs.
set -euo pipefail

tools=${FULLSEND_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/fullsend-test-tools}/model-sdks
packages=(anthropic==2.25.0 openai==3.77.0)

if [[ -f $tools/installed && $(<"$tools/installed") == "${packages[*]}" ]]; then
  exit 0
fi
if ! python3 -c 'import ensurepip' 2>/dev/null; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y python3-venv
fi
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check "${packages[@]}"
echo "${packages[*]}" >"$tools/installed"
