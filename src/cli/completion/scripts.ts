/**
 * Each script hands the words up to the cursor to `kcc __complete`. That prints one candidate to a line, with its
 * description after a tab, or `:files` where the shell should complete a path. No script evaluates what it reads.
 */

const bash = `_kcc() {
  local -a words
  local line=\${COMP_LINE:0:COMP_POINT} candidate
  # COMP_WORDS is also split at "=" and ":".
  read -a words <<<"$line"
  [[ $line == *[^\\\\][[:space:]] ]] && words+=('')
  local word=\${words[\${#words[@]}-1]}
  COMPREPLY=()
  while IFS=$'\\t' read -r candidate _; do
    if [[ $candidate == :files ]]; then
      compopt -o default 2>/dev/null
    else
      COMPREPLY+=("\${candidate#"\${word%"$2"}"}")
    fi
  done < <(command kcc __complete "\${words[@]:1}" 2>/dev/null </dev/null)
}
complete -F _kcc kcc
`;

const zsh = `#compdef kcc
_kcc() {
  local -a candidates
  local candidate description
  while IFS=$'\\t' read -r candidate description; do
    if [[ $candidate == :files ]]; then
      compset -P '--[^=]#='
      _files
      return
    fi
    candidates+=("\${candidate//:/\\\\:}\${description:+:$description}")
  done < <(command kcc __complete "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null </dev/null)
  _describe kcc candidates
}
if [[ $funcstack[1] == _kcc ]]; then _kcc; else compdef _kcc kcc; fi
`;

const fish = `function __kcc_complete
    set -l word (commandline -ct)
    set -l candidates (command kcc __complete (commandline -opc)[2..-1] "$word" 2>/dev/null </dev/null)
    if test "$candidates" = :files
        set -l flag (string match -r -- '^--[^=]*=' "$word")
        set candidates "$flag"(__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word"))
    end
    string join -- \\n $candidates
end
complete -c kcc -f -a '(__kcc_complete)'
`;

export const SCRIPTS = { bash, zsh, fish };
