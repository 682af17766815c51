# Completes the commands and flags of lochan, which it takes from lochan's own help.
_lochan() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} words=
    [[ $COMP_CWORD -gt 1 && $command =~ ^[a-z]+$ ]] || command=
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    --format) words='table csv jsonl' ;;
    --mode) words='append overwrite error ignore' ;;
    pipeline) words='run plan report' ;;
    *)
        if [[ $word == -* ]]; then
            words=$("$1" ${command:+"$command"} --help 2>/dev/null |
                sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p')
        elif [[ $COMP_CWORD -eq 1 ]]; then
            words=$("$1" --help | sed -n 's/^  lochan \([a-z][a-z]*\) .*/\1/p')
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _lochan lochan
