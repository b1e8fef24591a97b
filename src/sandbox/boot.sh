# shellcheck shell=sh disable=SC2154
# Read by the sandbox's shell at its start, with $workspace and $inbox set.

# Docker hands in the proxies of its own configuration.
unset HTTP_PROXY HTTPS_PROXY FTP_PROXY ALL_PROXY NO_PROXY
unset http_proxy https_proxy ftp_proxy all_proxy no_proxy

export PATH="$inbox/bin:$HOME/.venv/bin:$HOME/.local/bin:$PATH"
export CARGO_HOME="$HOME/.cargo" GOPATH="$HOME/go" NPM_CONFIG_PREFIX="$HOME/.local"
export LANG=C.UTF-8 TERM=dumb NO_COLOR=1 CI=1 PAGER=cat GIT_EDITOR=true GIT_TERMINAL_PROMPT=0
# Python's cached bytecode misses an edit of the same length within the same second.
export PYTHONDONTWRITEBYTECODE=1
export RUSTUP_AUTO_INSTALL=0 UV_LINK_MODE=copy
umask 022
cd "$workspace" || exit

fullsend_shell=$(command -v bash || echo /bin/sh)
fullsend_run() { "$fullsend_shell" -c "$1" </dev/null 2>&1 3>&-; }
# Node makes its stdout non-blocking, for all who share it. So each command opens its own.
if (: >>/proc/self/fd/1) 2>/dev/null; then
    fullsend_run() { (exec "$fullsend_shell" -c "$1" </dev/null >>/proc/self/fd/1 2>&1 3>&-); }
fi
