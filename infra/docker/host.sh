#!/bin/sh
# A host's container. It lives as long as pty-host does, so its other services can die and be started
# again without ending a terminal.
set -eu

bestir join --no-start --file /run/secrets/host/token
(while :; do bestir serve services || true; sleep 1; done) &
exec bestir-pty-host
