# shellcheck shell=sh disable=SC2154
# Read by the sandbox's shell at its start, with $workspace, $inbox, $HOME and $USER set.

# Docker hands in the proxies of its own configuration.
unset HTTP_PROXY HTTPS_PROXY FTP_PROXY ALL_PROXY NO_PROXY
unset http_proxy https_proxy ftp_proxy all_proxy no_proxy

fullsend_shell=$(command -v bash || echo /bin/sh)

# What a test suite finds on a CI machine. Suites read their environment, so little else is set.
export CI=true LANG=C.UTF-8 TERM=xterm LOGNAME="$USER" SHELL="$fullsend_shell"
# A git that was built for another prefix would look elsewhere.
export GIT_CONFIG_SYSTEM=/etc/gitconfig
# Only the home folder can take what package managers install.
export CARGO_HOME="$HOME/.cargo" GOPATH="$HOME/go" GEM_HOME="$HOME/.gem"
export NPM_CONFIG_PREFIX="$HOME/.local" RUSTUP_AUTO_INSTALL=0 UV_LINK_MODE=copy
export PATH="$inbox/bin:$HOME/.venv/bin:$HOME/.local/bin:$GEM_HOME/bin:$PATH:$CARGO_HOME/bin:$GOPATH/bin"
# Python's cached bytecode misses an edit of the same length within the same second, and a test
# would then run the old code.
export PYTHONDONTWRITEBYTECODE=1
umask 022
cd "$workspace" || exit

fullsend_run() { "$fullsend_shell" -c "$1" </dev/null 2>&1 3>&-; }
# Node makes its stdout non-blocking, for all who share it. So each command opens its own.
if (: >>/proc/self/fd/1) 2>/dev/null; then
    fullsend_run() { (exec "$fullsend_shell" -c "$1" </dev/null >>/proc/self/fd/1 2>&1 3>&-); }
fi
