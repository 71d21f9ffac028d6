#compdef bestir
# In ~/.zshrc, after compinit: eval "$(bestir completion zsh)"
_bestir() {
  local -a lines
  lines=("${(@f)$(command bestir __complete -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  compset -P '--[^=]#='
  case $lines[1] in
    files) _files ;;
    folders) _files -/ ;;
    *)
      lines=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
      _describe bestir lines
      ;;
  esac
}
# Saved as _bestir on $fpath, this file is itself the function.
if [[ $funcstack[1] == _bestir ]]; then _bestir "$@"; else compdef _bestir bestir; fi
