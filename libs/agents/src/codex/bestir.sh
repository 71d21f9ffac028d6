#!/bin/sh
# The `bestir` that Codex's commands find. Its sandbox lets nothing reach the bus or write to
# Bestir's home, so from in there the command is left as a file, for the bridge to run outside.
folder=${0%/bin/bestir}

if [ -z "$CODEX_SANDBOX$CODEX_SANDBOX_NETWORK_DISABLED" ] && [ -n "$BESTIR_CREDENTIAL" ] &&
  [ -w "$BESTIR_HOME" ]; then
  exec "$BESTIR_HOME/bin/bestir" "$@"
fi

if ! request=$(mktemp "$folder/requests/XXXXXXXXXX" 2>/dev/null); then
  echo "bestir: This sandbox is read-only, so Bestir is out of reach. Ask to run the command outside it. To report, you can also open your final message with DONE:, FAILED: or BLOCKED:." >&2
  exit 1
fi

# The folder, the number of arguments and each of them, all ended by NUL; then standard input.
printf '%s\0' "$PWD" "$#" "$@" >"$request"
for word; do
  case $word in
  - | --file=- | /dev/stdin | --file=/dev/stdin) cat >>"$request" && break ;;
  esac
done
mv "$request" "$request.ready" || exit 1

reply=$folder/replies/${request##*/}
looks=0
until [ -e "$reply.code" ]; do
  looks=$((looks + 1))
  # The bridge ends a command after five minutes, so by now it is the bridge that has gone.
  if [ "$looks" -gt 7000 ]; then
    echo "bestir: No answer came from outside the sandbox. Run the command again." >&2
    exit 1
  fi
  sleep 0.05
done
cat "$reply.out"
cat "$reply.err" >&2
exit "$(cat "$reply.code")"
