#!/bin/sh
# Usage: reload-on-renewal.sh CERTIFICATE SERVER [ARGUMENT…]
# It becomes the server, and sends the server SIGHUP whenever the certificate changes.
# The kubelet replaces the files of a renewed Secret, but NATS and Postgres read them again only on that signal.
certificate=$1
shift
server=$$
loaded=$(cat "$certificate")

while sleep "${RENEWAL_CHECK_SECONDS:-60}" && kill -0 "$server"; do
  current=$(cat "$certificate")
  if [ "$current" != "$loaded" ]; then
    kill -HUP "$server"
    loaded=$current
  fi
done > /dev/null 2>&1 &

exec "$@"
