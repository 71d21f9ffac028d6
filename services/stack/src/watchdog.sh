# Watches the process that runs the services, which watches all the others, this one included.
# It is a shell because one more Node process would add a third to the stack's memory.
# It runs in the home, and leaves every decision to the healer.
#
# Arguments: the services' pid, the seconds of silence that may be a hang, and the healer's command.
# Input: the stack's environment as a line of JSON, which the shell could not pass on unchanged.
pid=$1 limit=$2
shift 2
IFS= read -r environment
ping=run/$pid.ping silent=0 failures=0

# Rounds are counted and the clock is never read, so a machine's sleep is no silence.
while sleep 1 && [ -d run ]; do
  # The services remove this file every second.
  if [ -e "$ping" ]; then silent=$((silent + 1)); else silent=0; true >"$ping"; fi
  if kill -0 "$pid" 2>/dev/null; then
    # A dead process that nobody has reaped still seems to be there, hence the early look.
    [ "$silent" -eq 3 ] || [ $((silent % limit)) -eq 0 ] || continue
    [ "$silent" -gt 0 ] || continue
  fi
  printf '{"watcher":%s,"silentMs":{"services":%s},"env":%s}\n' \
    "$pid" $((silent * 1000)) "$environment" | "$@"
  case $? in
    0) failures=0 ;;
    # The services that this shell watched are gone, and their successor has its own.
    64) break ;;
    # An upgrade replaces the healer within a minute, and an uninstall never does.
    *) [ $((failures += 1)) -lt 60 ] || break ;;
  esac
done
rm -f "$ping"
