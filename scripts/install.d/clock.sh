#!/usr/bin/env bash
# What lets a test set the daemon's clock, and not the computer's.
set -euo pipefail

[[ ! -d /usr/lib/$(uname -m)-linux-gnu/faketime ]] || exit 0
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq libfaketime
