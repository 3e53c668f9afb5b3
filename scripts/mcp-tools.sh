#!/bin/sh
# Gets what `npm run test:mcp` needs, and prints two lines: a Node that can run MCP's conformance suite, and the suite.
# The suite needs Node 22 or later, so it can't be a dependency of this package.
# If PATH has an older Node, one comes from conda-forge.
set -eu

CONFORMANCE=0.2.0-alpha.12
NODE=24
cache="${WAKELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline}/mcp-tools"
mkdir -p "$cache"

node=$(node -p 'parseInt(process.versions.node) >= 22 ? process.execPath : ""')
if [ -z "$node" ]; then
  prefix="$cache/node-$NODE"
  "$(dirname "$0")/conda-install.sh" "$prefix" "nodejs=$NODE"
  node="$prefix/bin/node"
fi

suite="$cache/conformance-$CONFORMANCE"
# The file `complete` is written last, so an interrupted installation is repeated.
if [ ! -f "$suite/complete" ]; then
  rm -rf "$suite"
  npm install --loglevel=error --no-audit --no-fund --ignore-scripts --prefix "$suite" \
    "@modelcontextprotocol/conformance@$CONFORMANCE" >&2
  touch "$suite/complete"
fi

echo "$node"
echo "$suite/node_modules/@modelcontextprotocol/conformance/dist/index.js"
