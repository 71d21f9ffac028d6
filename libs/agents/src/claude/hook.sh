# Claude Code's hooks for one launch. It is a shell script because one copy sleeps beside every
# waiting session. The folder that it lies in is the terminal's mailbox.
cd "${0%/*}" || exit 0

# Keeps the latest event for whoever wants to know what the agent is doing.
note() {
  cat >"event.$$" && mv -f "event.$$" event.json
}

# A wrapper script may have changed where Claude Code keeps its files. See actual-environment.ts.
note_variables() {
  file=$BESTIR_HOME/sessions/$BESTIR_SESSION/agent-variables
  printf 'CLAUDE_CONFIG_DIR=%s\nHOME=%s\n' "$CLAUDE_CONFIG_DIR" "$HOME" >"$file.$$" &&
    mv -f "$file.$$" "$file"
}

# Reads the event, and names the file that counts the stops of its agent or subagent.
name_counter() {
  event=$(cat)
  counter=stops.$(printf '%s' "$event" | sed -n 's/.*"agent_id":"\([A-Za-z0-9_-]*\)".*/\1/p')
}

# Stands in for Claude Code's limit on hooks that keep a turn from ending, which counts wakes too.
guard() {
  name_counter
  count=0
  case $event in *'"stop_hook_active":true'*) [ -f "$counter" ] && read -r count <"$counter" ;; esac
  echo $((count + 1)) >"$counter"
  [ "$1" -gt 0 ] && [ "$count" -ge "$1" ] || return 0
  echo "{\"continue\":false,\"stopReason\":\"A hook kept this turn from ending $1 times in a row.\"}"
}

# Opened for reading too, so that it never blocks.
ring() {
  [ -p bell ] && echo 1<>bell
}

# Sleeps until there is a letter, then hands it to the agent: exit status 2 with text on stderr.
# Each turn's end starts a listener, so the newest one takes over and the older ones leave.
listen() {
  [ -p bell ] || exit 0
  exec 4<>bell 3<bell 4>&-
  echo "$$ $1" >"listener.$$" && mv -f "listener.$$" listener
  ring
  # A ring wakes one listener, so each passes it on as it leaves.
  trap ring EXIT
  while [ -f listener ] && read -r newest _ <listener && [ "$newest" = "$$" ]; do
    for letter in *.letter; do
      if [ -f "$letter" ] && mv "$letter" "taken.$$" 2>/dev/null; then
        { rm -f listener stops. "taken.$$" & cat >&2; wait; } <"taken.$$"
        exit 2
      fi
    done
    # The bell ends when the terminal does, even if the agent was killed and we were not.
    read -r _ <&3 || break
  done
  exit 0
}

# Reads a tool's event, and the id of the subagent that it is from, if any.
read_tool_event() {
  event=$(cat)
  head=${event%%'"hook_event_name"'*}
  agent=
  case $head in *'"agent_id":"'*) agent=${head#*'"agent_id":"'} agent=${agent%%'"'*} ;; esac
}

# Posts a permission request, and sleeps until it is decided or withdrawn. See approvals/files.ts.
ask() {
  read_tool_event
  name=$(mktemp "ask-$agent.XXXXXXXXXX") && mkfifo -m 600 "$name.bell" || exit 0
  trap 'rm -f "$name.approval" "$name.bell"' EXIT
  trap 'exit 0' HUP INT TERM
  exec 3<>"$name.bell"
  printf '%s' "$event" >"$name" && mv "$name" "$name.approval"
  while [ -f "$name.approval" ]; do
    mv "$name.decision" "$name.taken" 2>/dev/null && cat "$name.taken" && break
    read -r _ <&3 || break
  done
}

# No hook hears that a person has answered in the terminal. But a request is over once its tool has
# run, or once all the tool calls of that step have ended.
withdraw() {
  for file in ask-*.approval; do [ -f "$file" ] || exec cat >/dev/null; done
  read_tool_event
  for file in "ask-$agent".*.approval; do
    call=$(sed -e 's/^.*"PermissionRequest",//' -e 's/,"permission_suggestions".*//' -e 's/}$//' "$file") || continue
    case $1$event in step* | *"$call"*) rm -f "$file" && echo 1<>"${file%approval}bell" ;; esac
  done 2>/dev/null
}

# The screen would say only that a message has come. The closing tag is there if unwrap.ts did not run.
show_letter() {
  LC_ALL=C sed -nE -e 's/\\n<.system-reminder>"/"/' \
    -e 's/.*"prompt":"<task-notification>.n<summary>Message from Bestir<[^B]*Bestir: (([^"\\]|\\.)*)".*/{"systemMessage":"\1"}/p' event.json
}

case $1 in
note) note ;;
ask) ask ;;
withdraw) withdraw "$2" ;;
listen | hold) listen "$1" ;;
start)
  note_variables
  note
  ;;
guard) guard "$2" ;;
tool)
  name_counter
  rm -f "$counter"
  ;;
prompt)
  note
  # What this prints, the model reads beside the prompt. See slash-command.ts.
  if [ -f heading ]; then
    grep -q '"prompt":"/' event.json && cat heading
    rm -f heading
  fi
  show_letter
  # A person's prompt waits behind a hook that holds the turn, so the hold gives way.
  [ "$2" = release ] && rm -f listener && ring
  ;;
esac
exit 0
