/**
 * The completion scripts. Each hands the command line to `acpmux __complete`, which answers from the command
 * tree in lines of KIND, VALUE and DESCRIPTION, parted by tabs. KIND is `word`, `part` (no space follows it),
 * `note` (shown, never inserted), or `files` or `folders` (the shell completes those itself).
 */

const bash = `# Completions for acpmux, as printed by: acpmux completions bash
_acpmux() {
  local kind value rest note=
  COMPREPLY=()
  while IFS=$'\\t' read -r kind value rest; do
    case $kind in
      word) COMPREPLY+=("$value ") ;;
      part) COMPREPLY+=("$value") ;;
      note) note=$value ;;
      files) compopt -o default +o nospace 2>/dev/null ;;
      folders) compopt -o dirnames 2>/dev/null ;;
    esac
  done < <(command acpmux __complete bash "\${COMP_LINE:0:COMP_POINT}" "=$2" 2>/dev/null)
  # A second Tab only lists, as long as there are two things to list.
  if [[ $note && $COMP_TYPE == 63 ]]; then COMPREPLY+=("($note)" ""); fi
}
complete -o nospace -F _acpmux acpmux
`;

const zsh = `#compdef acpmux
# Completions for acpmux, as printed by: acpmux completions zsh
_acpmux() {
  local line found=1
  local -a fields whole parts
  for line in \${(f)"$(command acpmux __complete zsh "\${words[1,CURRENT-1]} \${(Q)IPREFIX}\${compstate[quote]}$PREFIX" 2>/dev/null)"}; do
    fields=("\${(@ps:\\t:)line}")
    line=\${\${fields[2]//\\\\/\\\\\\\\}//:/\\\\:}\${fields[3]:+:$fields[3]}
    case $fields[1] in
      word) whole+=("$line") ;;
      part) parts+=("$line") ;;
      note) _message -r "\${fields[2]//\\%/%%}" ;;
      files) compset -P 1 '--*='; _files && found=0 ;;
      folders) compset -P 1 '--*='; _files -/ && found=0 ;;
    esac
  done
  (( $#whole + $#parts )) && _describe -V acpmux whole -- parts -S '' && found=0
  return found
}
if [[ $funcstack[1] == _acpmux ]]; then _acpmux "$@"; else compdef _acpmux acpmux; fi
`;

const fish = `# Completions for acpmux, as printed by: acpmux completions fish
function __acpmux_complete
    for line in (command acpmux __complete fish (commandline -cp | string collect) 2>/dev/null)
        set -l fields (string split -- \\t $line)
        switch $fields[1]
            case word part
                printf '%s\\t%s\\n' $fields[2] "$fields[3]"
            case files
                __fish_complete_path (commandline -ct)
            case folders
                __fish_complete_directories (commandline -ct)
        end
    end
end
complete -c acpmux -f -k -a '(__acpmux_complete)'
`;

/** Each shell's script, and its file in `completions/`. */
export const SCRIPTS = {
  bash: { file: "acpmux.bash", text: bash },
  zsh: { file: "_acpmux", text: zsh },
  fish: { file: "acpmux.fish", text: fish },
};
