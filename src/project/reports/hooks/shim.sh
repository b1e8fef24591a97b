# shellcheck shell=sh disable=SC2154
# Stands on PATH in front of a program of the same name. $hooks is the hooks' folder.

# Takes the entry $2 out of the variable $1, whose entries $3 divides.
drop() {
    eval "_value=\$3\${$1-}\$3"
    case $_value in *"$3$2$3"*) ;; *) return ;; esac
    _value=${_value%%"$3$2$3"*}$3${_value#*"$3$2$3"}
    _value=${_value#"$3"}
    if [ -n "$_value" ]; then export "$1=${_value%"$3"}"; else unset "$1"; fi
}

_tool=${0##*/} _path=$PATH _preload=--require=$hooks/node/hook.cjs
while case :$PATH: in *":$hooks/bin:"*) true ;; *) false ;; esac do drop PATH "$hooks/bin" :; done

if [ "$_tool" = node ]; then
    # A script may have set NODE_OPTIONS to something of its own.
    drop NODE_OPTIONS "$_preload" ' '
    export NODE_OPTIONS="$_preload${NODE_OPTIONS:+ $NODE_OPTIONS}"
    _tool=$(command -v node) || _tool=/usr/bin/node
    PATH=$_path exec "$_tool" "$@"
fi

# The other programs are runners, whose tests must see nothing of the hooks.
drop NODE_OPTIONS "$_preload" ' '
drop PYTHONPATH "$hooks/python" :
drop RUBYOPT "-r$hooks/hook.rb" ' '
[ ! -d "$hooks/out" ] || : >"$hooks/out/runner.$$"

# Output that goes to a file or another program must keep its form.
# shellcheck disable=SC3013
if [ ! -d "$hooks/out" ] || [ ! "/proc/$$/fd/1" -ef /proc/1/fd/1 ]; then exec "$_tool" "$@"; fi

case "$_tool $* " in
'cargo '*'test '* | 'cargo t '*)
    # A quiet run prints dots in place of names.
    for _argument; do
        shift
        case $_argument in -q | --quiet | --format=terse) ;; *) set -- "$@" "$_argument" ;; esac
    done
    unset CARGO_TERM_QUIET
    ;;
'go '*' -json'* | 'go '*' -c '* | 'go '*' -list'* | 'go '*' -bench'* | 'go '*' -fuzz'*) ;;
'go test '* | 'go -C '*' test '*)
    case " $* " in *' -v '*) _action=verbose ;; *) _action=brief ;; esac
    printf '{"Action":"fullsend-%s"}\n' "$_action"
    # -C has to stay the first flag.
    if [ "$1" = -C ]; then
        _folder=$2 && shift 3 && set -- -C "$_folder" test -json "$@"
    elif [ "${2-}" = -C ]; then
        _folder=$3 && shift 3 && set -- test -C "$_folder" -json "$@"
    else
        shift && set -- test -json "$@"
    fi
    ;;
esac
exec "$_tool" "$@"
