#!/bin/sh
# Gets Node 24 and Temporal from conda-forge unless PATH has them, installs the peers, and runs Wakeline beside them.
set -eu

if ! command -v temporal >/dev/null || [ "$(node -p 'parseInt(process.versions.node)')" -lt 24 ]; then
  tools="${WAKELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline}/bench-tools"
  [ -x "$tools/bin/temporal" ] || micromamba create -q -y -p "$tools" -c conda-forge nodejs=24 temporalio-cli
  PATH="$tools/bin:$PATH"
fi

[ -d bench/peers/node_modules ] || npm ci --prefix bench/peers --ignore-scripts --no-audit --no-fund
npx tsc -p bench/peers
exec node scripts/run.mjs bench/beside-peers.ts
