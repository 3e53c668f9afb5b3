#!/bin/sh
# Gets the programs that `npm run test:deploy` needs and PATH lacks, from conda-forge, and prints the folder that has them.
set -eu

prefix="${WAKELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline}/deploy-tools"
missing=
for pair in kube-apiserver:kubernetes-server kubectl:kubernetes-client etcd docker-compose prometheus rclone weed:seaweedfs openssl; do
  command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done

if [ -n "$missing" ]; then
  "$(dirname "$0")/conda-install.sh" "$prefix" $missing
fi
echo "$prefix/bin"
