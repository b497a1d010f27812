# shellcheck shell=bash
# Completion for ucs-debug. Subcommands, flags and their values come from its --help.

_ucs_debug_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]#=}")
}

_ucs_debug() {
    local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} flag help i

    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _ucs_debug_offer "--help --version $("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')"
        return
    fi

    # What follows the flags of run is another command, with a completion of its own.
    for ((i = 2; i <= COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[1]} == run && ${COMP_WORDS[i]} != [-=]* &&
            ${COMP_WORDS[i - 1]} != @(--?*|=) ]]; then
            if declare -F _command_offset >/dev/null; then
                _command_offset $i
            elif ((i == COMP_CWORD)); then
                mapfile -t COMPREPLY < <(compgen -c -- "$current")
            fi
            return
        fi
    done

    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return
    flag=${COMP_WORDS[COMP_CWORD - 1]}
    [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $current == -* ]]; then
        _ucs_debug_offer "--help $(sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' <<<"$help")"
    elif [[ $flag == --[a-z]* && $flag != *[^a-z-]* ]]; then
        _ucs_debug_offer "$(grep -A2 -m1 -E -- "^  (-., )?$flag " <<<"$help" |
            sed -n -e '1s/.* \([a-z]*|[a-z|]*\)$/\1/p' \
                -e 's/.*Takes \(\([a-z]*, \)*[a-z]*\) or \([a-z]*\)\..*/\1 \3/p' |
            tr '|,' '  ')"
    fi
}

complete -o default -F _ucs_debug ucs-debug
