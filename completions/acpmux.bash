# Completions for acpmux, as printed by: acpmux completions bash
_acpmux() {
  local kind value rest note=
  COMPREPLY=()
  while IFS=$'\t' read -r kind value rest; do
    case $kind in
      word) COMPREPLY+=("$value ") ;;
      part) COMPREPLY+=("$value") ;;
      note) note=$value ;;
      files) compopt -o default +o nospace 2>/dev/null ;;
      folders) compopt -o dirnames 2>/dev/null ;;
    esac
  done < <(command acpmux __complete bash "${COMP_LINE:0:COMP_POINT}" "=$2" 2>/dev/null)
  # A second Tab only lists, as long as there are two things to list.
  if [[ $note && $COMP_TYPE == 63 ]]; then COMPREPLY+=("($note)" ""); fi
}
complete -o nospace -F _acpmux acpmux
