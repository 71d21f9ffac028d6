#!/bin/sh
# Makes the fleet's certificate and keys, or keeps those that it has made, and hands each container
# only its own. Usage: setup.sh SERVER[,SERVER...]
set -eu
umask 077
cd /secrets

hosts=$(for folder in host-*; do if mountpoint -q "$folder"; then printf '%s,' "$folder"; fi; done)
bestir bus init made --server "$1" --host "$hosts" --mounted-at /run/secrets/nats --store-dir /data >/dev/null

cp made/cert.pem made/key.pem nats/
for config in made/server-*.conf; do
  # For the health check alone, so no other container can reach it.
  { cat "$config"; echo 'http: "127.0.0.1:8222"'; } >"nats/${config#made/}"
done
cp made/cert.pem made/centre.nk centre/
for token in made/*.token; do
  cp "$token" "$(basename "$token" .token)/token"
done
echo "Keys are ready for ${hosts%,}."
