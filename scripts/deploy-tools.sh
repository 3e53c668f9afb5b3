#!/bin/sh
# Gets the programs that `npm run test:deploy` needs and PATH lacks, from conda-forge, and prints the folder that has them.
set -eu

prefix="${WAKELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline}/deploy-tools"
missing=
for pair in kube-apiserver:kubernetes-server kubectl:kubernetes-client etcd docker-compose prometheus rclone openssl; do
  command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done

# The list is written last, so an interrupted run is made again.
if [ -n "$missing" ] && [ "$(cat "$prefix/packages" 2>/dev/null)" != "$missing" ]; then
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge $missing >&2
  echo "$missing" >"$prefix/packages"
fi
echo "$prefix/bin"
