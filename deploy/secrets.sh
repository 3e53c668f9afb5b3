#!/bin/sh
# Prints new secrets as KEY=value lines, for compose's .env or `kubectl create secret generic --from-env-file`.
# The first admin token goes to stderr alone: the services get only its hash.
set -eu

sha256() {
  digest=$(printf %s "$1" | openssl dgst -sha256 -r)
  echo "${digest%% *}"
}

token=admin.$(openssl rand -hex 32)
worker=worker.$(openssl rand -hex 32)
echo "WAKELINE_ADMIN_TOKEN_SHA256=$(sha256 "$token")"
echo "WAKELINE_WORKER_TOKEN=$worker"
echo "WAKELINE_WORKER_TOKEN_SHA256=$(sha256 "$worker")"

for name in NATS_LIFECYCLE NATS_REGISTRY NATS_PERSISTENCE NATS_GATEWAY NATS_WORKER NATS_BACKUP NATS_CLIENT NATS_ROUTE POSTGRES; do
  random=$(openssl rand -hex 24)
  # nats-server would read a value that starts with a digit as a number.
  echo "${name}_PASSWORD=p$random"
done

echo "The first admin token, which is shown only now: $token" >&2
