#!/bin/sh
# It succeeds when nats-server needs a restart, because its disk refused a write and has room again.
# After one failed write a single server takes no more for that stream, and a node of a cluster turns JetStream off.
port=${1:-8222}
store=${2:-/data}

free_bytes=$(($(stat -f -c '%a * %S' "$store")))
[ "$free_bytes" -ge 4194304 ] || exit 1

# Unlike wget, nc shows the body of an answer that reports a failure.
printf 'GET /healthz HTTP/1.0\r\n\r\n' | nc -w 2 127.0.0.1 "$port" | grep -qE 'write error|JetStream not enabled'
