#!/bin/sh
# Prints new secrets as KEY=value lines, for compose's .env or `kubectl create secret generic --from-env-file`.
# The first admin token goes to stderr alone: the services get only its hash.
set -eu

token=admin.$(openssl rand -hex 32)
digest=$(printf %s "$token" | openssl dgst -sha256 -r)
echo "WAKELINE_ADMIN_TOKEN_SHA256=${digest%% *}"

for name in NATS_LIFECYCLE NATS_REGISTRY NATS_PERSISTENCE NATS_GATEWAY NATS_BACKUP NATS_CLIENT NATS_ROUTE POSTGRES; do
  random=$(openssl rand -hex 24)
  # nats-server would read a value that starts with a digit as a number.
  echo "${name}_PASSWORD=p$random"
done

echo "The first admin token, which is shown only now: $token" >&2
