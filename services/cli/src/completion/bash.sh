# In ~/.bashrc: eval "$(bestir completion bash)"
_bestir() {
  local word line kind= words=() current=${COMP_WORDS[COMP_CWORD]}
  # Bash splits --flag=value into three words.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == = ]] || words+=("$word")
  done
  [[ $current == = ]] && current=
  COMPREPLY=()
  while IFS= read -r line; do
    if [[ -z $kind ]]; then kind=$line; else COMPREPLY+=("${line%%$'\t'*}"); fi
  done < <(command bestir __complete -- ${words[@]+"${words[@]}"} "$current" 2>/dev/null)
  case $kind in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
  esac
  return 0
}
complete -F _bestir bestir
