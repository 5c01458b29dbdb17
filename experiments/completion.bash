# shellcheck shell=bash
# Completion for revdarts. It asks the program itself, so it is never out of date.

# _revdarts_listed PROGRAM presets|genotypes
_revdarts_listed() { "$1" settings | sed -En "/^$2:/,/^\$/ s/^  ([^ ]+).*/\\1/p"; }

# _revdarts_words PROGRAM: what may stand at the cursor, beside the names of files
_revdarts_words() {
  local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
  if ((COMP_CWORD == 1)); then
    "$1" --help | sed -En 's/^  ([a-z]+) .*/\1/p'
    echo --help --version
  elif [[ $word == -* ]]; then
    "$1" "$command" --help | sed -En 's/^  (--[a-z0-9-]+).*/\1/p'
    echo --help
  elif [[ $option == --set || $option == --vary ]]; then
    "$1" settings | sed -En 's/^([a-z_.]+) = .*/\1=/p'
  elif [[ $option == --config ]]; then
    _revdarts_listed "$1" presets
  elif [[ $option == --genotype ]]; then
    _revdarts_listed "$1" genotypes
    echo transformer reformer random
  elif [[ $option == --* ]]; then
    "$1" "$command" --help | awk -v option="$option" '$1 == option && $2 ~ /^[a-z0-9]+\|/ { gsub(/\|/, " ", $2); print $2 }'
  fi
}

_revdarts() {
  local program=${COMP_WORDS[0]/#\~\//$HOME/} match
  COMPREPLY=()
  while read -r match; do
    # A setting's value follows without a space.
    if [[ $match == *= ]]; then compopt -o nospace 2>/dev/null; fi
    COMPREPLY+=("$match")
  done < <(compgen -W "$(_revdarts_words "$program" 2>/dev/null)" -- "${COMP_WORDS[COMP_CWORD]}")
}

complete -o default -F _revdarts revdarts
