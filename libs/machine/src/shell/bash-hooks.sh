# Bestir starts bash with this as its rc file. It runs the user's own files, then adds hooks.
# It keeps to bash 3.2, which macOS ships.

__bestir_return_to=${BESTIR_RETURN_TO-}
unset BESTIR_RETURN_TO

if [[ -n ${BESTIR_LOGIN_SHELL-} ]]; then
  unset BESTIR_LOGIN_SHELL
  # A real login shell would ignore --rcfile, so this reads what one reads.
  [[ -r /etc/profile ]] && . /etc/profile
  for __bestir_file in ~/.bash_profile ~/.bash_login ~/.profile ~/.bashrc; do
    [[ -r $__bestir_file ]] && { . "$__bestir_file"; break; }
  done
  unset __bestir_file
elif [[ -r ~/.bashrc ]]; then
  . ~/.bashrc
fi

if [[ -n $__bestir_return_to && $PWD != "$__bestir_return_to" ]]; then
  builtin cd -- "$__bestir_return_to"
fi
unset __bestir_return_to

__bestir_line_bytes_max=65536
# A loop on one line would otherwise be marked at every turn.
__bestir_marks_per_line_max=8
__bestir_marks_left=0
__bestir_entry_at_prompt=
__bestir_uses_ps0=

# Prints OSC $1 with the text $2. Each byte that matches $4 becomes $3 and two hex digits.
# The subshell keeps the locale and BASH_REMATCH as the user has them.
__bestir_emit() (
  LC_ALL=C
  local text byte code turn
  text=${2:0:__bestir_line_bytes_max}
  byte=${3:0:1}
  # Each turn replaces one of the 256 values of a byte throughout.
  for ((turn = 0; turn < 256; turn++)); do
    builtin printf -v code '%d' "'$byte"
    builtin printf -v code '%s%02X' "$3" $((code & 255))
    text=${text//"$byte"/"$code"}
    [[ $text =~ $4 ]] || break
    byte=${BASH_REMATCH[0]}
  done
  # Standard output may be redirected by the line that is being marked.
  builtin printf '\033]%s%s\007' "$1" "$text" >>/dev/tty
)

__bestir_mark() {
  __bestir_emit '633;E;' "$1" '\x' '[^ -:<-~]'
}

__bestir_last_entry() {
  HISTTIMEFORMAT= builtin history 1
}

# Marks the line just read. Fails when history did not take it, as its last entry is then stale.
__bestir_mark_entry() {
  local entry
  entry=$(__bestir_last_entry)
  [[ -n $entry && $entry != "$__bestir_entry_at_prompt" ]] || return 1
  [[ ${1-} == quietly ]] || __bestir_mark "${entry#*[0-9][ *] }"
}

# History leaves out repeats and lines that begin with a space, and lifting those rules could write
# a hidden line to disk. The commands of such a line are marked one by one as they run.
__bestir_before_command() {
  ((__bestir_marks_left > 0)) || return 0
  # With functrace on, the trap also fires in subshells and in the prompt hook.
  [[ $BASH_SUBSHELL == 0 && ${FUNCNAME[1]-} != __bestir_prompt ]] || return 0
  # Completions and key bindings run commands while the line is still being typed.
  [[ -z ${COMP_LINE+set}${READLINE_LINE+set} ]] || return 0
  if [[ ${PROMPT_COMMAND[*]-} == *"$BASH_COMMAND"* ]] ||
    { ((__bestir_marks_left == __bestir_marks_per_line_max)) &&
      __bestir_mark_entry "${__bestir_uses_ps0:+quietly}"; }; then
    __bestir_marks_left=0
  else
    __bestir_marks_left=$((__bestir_marks_left - 1))
    __bestir_mark "$BASH_COMMAND"
  fi
}

__bestir_prompt() {
  local status=$?
  __bestir_marks_left=0
  __bestir_emit '7;file://' "$PWD" '%' '[^%/A-Za-z0-9._~-]'
  builtin printf '\033]633;P;Bestir=prompt\007' >>/dev/tty
  __bestir_entry_at_prompt=$(__bestir_last_entry)
  # PS0 sees a whole line before any of it runs, whoever owns the DEBUG trap.
  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) && shopt -q promptvars; then
    __bestir_uses_ps0=yes
    [[ ${PS0-} == *__bestir_mark_entry* ]] || PS0=${PS0-}'$(__bestir_mark_entry)'
  fi
  __bestir_marks_left=$__bestir_marks_per_line_max
  return $status
}

if [[ -n ${bash_preexec_imported-}${__bp_imported-} ]]; then
  # bash-preexec owns both the trap and PROMPT_COMMAND.
  precmd_functions+=(__bestir_prompt)
  preexec_functions+=(__bestir_before_command)
else
  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    # An element of its own survives a later PROMPT_COMMAND=..., as when .bashrc is read again.
    PROMPT_COMMAND[0]=${PROMPT_COMMAND[0]-}
    PROMPT_COMMAND+=(__bestir_prompt)
  else
    PROMPT_COMMAND=${PROMPT_COMMAND-}$'\n'__bestir_prompt
  fi
  eval "__bestir_trap=($(trap -p DEBUG))"
  # Passing $_ along leaves it as the user's last command set it.
  trap "${__bestir_trap[2]-}"$'\n''__bestir_before_command "$_"' DEBUG
  unset __bestir_trap
fi
# A shell started from this one lacks the functions that these two name.
export -n PROMPT_COMMAND PS0
