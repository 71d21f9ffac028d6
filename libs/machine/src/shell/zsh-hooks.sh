# Bestir points ZDOTDIR at a folder where this is .zshenv. Putting ZDOTDIR back at once lets zsh
# find the rest of the user's files, and their history, by itself.

if [[ -n ${BESTIR_USER_ZDOTDIR+set} ]]; then
  ZDOTDIR=$BESTIR_USER_ZDOTDIR
  unset BESTIR_USER_ZDOTDIR
else
  unset ZDOTDIR
fi

__bestir_return_to=${BESTIR_RETURN_TO-}
unset BESTIR_RETURN_TO

# Prints OSC $1 with the text $2. Each byte that matches $4 becomes $3 and two hex digits.
__bestir_emit() {
  emulate -L zsh -o extended_glob -o no_multibyte
  local -i line_bytes_max=65536
  local MATCH MBEGIN MEND text=${2[1,line_bytes_max]}
  text=${text//(#m)$~4/$3${(l:2::0:)$(([##16] #MATCH & 255))}}
  builtin printf '\033]%s%s\007' $1 $text
}

__bestir_prompt() {
  __bestir_emit '7;file://' "$PWD" '%' '[^/A-Za-z0-9._~-]'
  builtin printf '\033]633;P;Bestir=prompt\007'
}

__bestir_before_command() {
  # The line as typed is empty when history is off.
  __bestir_emit '633;E;' "${1:-$3}" '\x' '[^A-Za-z0-9 ./=_-]'
}

__bestir_install() {
  # This comes first so that the user's chpwd hooks run under the user's options.
  if [[ -n $__bestir_return_to && $PWD != "$__bestir_return_to" ]]; then
    builtin cd -- "$__bestir_return_to"
  fi
  unset __bestir_return_to
  emulate -L zsh
  typeset -ga precmd_functions preexec_functions
  precmd_functions+=(__bestir_prompt)
  preexec_functions+=(__bestir_before_command)
  __bestir_prompt
}

# This waits for the first prompt, because a .zshrc may assign the hook arrays outright.
if zmodload zsh/sched 2>/dev/null; then
  sched +0 __bestir_install
else
  __bestir_install
fi

if [[ -r ${ZDOTDIR-$HOME}/.zshenv ]]; then
  source "${ZDOTDIR-$HOME}/.zshenv"
fi
