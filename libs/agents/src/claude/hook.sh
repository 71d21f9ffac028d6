# Claude Code's hooks for one launch. It is a shell script because one copy sleeps beside every
# waiting session. The folder that it lies in is the terminal's mailbox.
cd "${0%/*}" || exit 0

# Keeps the latest event for whoever wants to know what the agent is doing.
note() {
  cat >"event.$$" && mv -f "event.$$" event.json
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
        { rm -f listener "taken.$$"; cat >&2; } <"taken.$$"
        exit 2
      fi
    done
    # The bell ends when the terminal does, even if the agent was killed and we were not.
    read -r _ <&3 || break
  done
  exit 0
}

case $1 in
note) note ;;
listen | hold) listen "$1" ;;
release)
  # A person's prompt waits behind a hook that holds the turn, so the hold gives way.
  note
  rm -f listener
  ring
  ;;
esac
exit 0
