# Bash completion for meshplan. The program itself says what a word can become.
# shellcheck shell=bash

_meshplan() {
    local words=() word line i
    # Bash splits words at equals signs; put them together again.
    for ((i = 1; i <= COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]-}
        if ((i > 1)) && [[ $word == = || (${COMP_WORDS[i - 1]} == = && $word) ]]; then
            words[${#words[@]} - 1]+=$word
        else
            words+=("$word")
        fi
    done
    word=${words[${#words[@]} - 1]}
    local part=${word##*=} kept='' files=()
    # Bash replaces only what follows the last equals sign, unless told not to split there.
    [[ $COMP_WORDBREAKS == *=* ]] || kept=${word%"$part"}
    COMPREPLY=()
    while IFS=$'\t' read -r line _; do
        if [[ $line == :files ]]; then
            mapfile -t files < <(compgen -f -P "$kept" -- "$part")
        else
            COMPREPLY+=("$kept${line:${#word}-${#part}}")
        fi
    done < <("${COMP_WORDS[0]/#\~/$HOME}" --complete "${words[@]}" 2>/dev/null)
    if ((${#files[@]})); then
        COMPREPLY+=("${files[@]}")
        compopt -o filenames 2>/dev/null
    elif [[ ${COMPREPLY[0]-} == *= ]]; then
        compopt -o nospace 2>/dev/null
    fi
    return 0
}

complete -F _meshplan meshplan
