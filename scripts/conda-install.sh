#!/bin/sh
# Installs packages from conda-forge in a folder, unless an earlier run has done so.
# Usage: conda-install.sh FOLDER PACKAGE...
set -eu

prefix=$1
shift

# The list of packages is written last, so an interrupted installation is repeated.
if [ "$(cat "$prefix/packages" 2>/dev/null)" != "$*" ]; then
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2
  echo "$*" >"$prefix/packages"
fi
