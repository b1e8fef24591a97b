# optional KEY COMMAND...: fetches something that the tests may well do without, such as a linter.
# What could not be had with a network is passed over without one. Any other failure still counts,
# so that a new dependency is noticed.
optional() {
    mark=~/.cache/unavailable/$(printf %s "$PWD $1" | cksum | tr ' ' -)
    shift
    if [ -n "${FULLSEND_OFFLINE-}" ]; then
        [ -e "$mark" ] || "$@"
    elif "$@"; then
        rm -f "$mark"
    else
        echo "Going on without: $*"
        mkdir -p ~/.cache/unavailable && touch "$mark"
    fi
}
