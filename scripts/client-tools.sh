#!/bin/sh
# Gets what `npm run test:clients` needs, and prints two lines: a Python that has the providers' SDKs and two agent
# frameworks, and a `node_modules` folder that has the providers' SDKs and two coding agents.
# It needs Python 3.10 or later, with `venv`. If PATH has none, one comes from conda-forge.
set -eu

PYTHON=3.12
UV=0.14.0
PYTHON_PACKAGES='openai==3.76.1 anthropic==2.25.0 google-genai==3.12.0'
PYTHON_PACKAGES="$PYTHON_PACKAGES langgraph==1.3.6 langchain-openai==1.8.11 openai-agents==0.30.0"
NODE_PACKAGES='openai@6.49.0 @anthropic-ai/sdk@1.25.0 @google/genai@2.32.0 opencode-ai@1.19.5 @openai/codex@0.177.3'
cache="${WAKELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline}/client-tools"
mkdir -p "$cache"

# A folder's list of packages is written last, so an interrupted installation is repeated.
has_packages() { [ "$(cat "$1/packages" 2>/dev/null)" = "$2" ]; }

venv="$cache/venv"
if ! has_packages "$venv" "$PYTHON_PACKAGES" || [ ! -x "$venv/bin/python" ]; then
  python=python3
  if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    "$(dirname "$0")/conda-install.sh" "$cache/python-$PYTHON" "python=$PYTHON"
    python="$cache/python-$PYTHON/bin/python"
  fi
  rm -rf "$venv"
  "$python" -m venv "$venv" >&2
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "uv==$UV" >&2
  # shellcheck disable=SC2086
  "$venv/bin/uv" pip install --quiet --system-certs --compile-bytecode --python "$venv/bin/python" $PYTHON_PACKAGES >&2
  echo "$PYTHON_PACKAGES" >"$venv/packages"
fi

node="$cache/node"
if ! has_packages "$node" "$NODE_PACKAGES"; then
  rm -rf "$node"
  # shellcheck disable=SC2086
  npm install --loglevel=error --no-audit --no-fund --ignore-scripts --prefix "$node" $NODE_PACKAGES >&2
  # opencode's script puts the build for this processor in place.
  npm rebuild --loglevel=error --prefix "$node" opencode-ai >&2
  echo "$NODE_PACKAGES" >"$node/packages"
fi

echo "$venv/bin/python"
echo "$node/node_modules"
