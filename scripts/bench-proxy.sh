#!/bin/sh
# Installs LiteLLM into the cache folder, unless LITELLM names its program or SYSTEMS leaves it out, and runs the model
# proxy beside it. The pinned versions are for Python 3.11, and PYTHON names another interpreter than python3.
set -eu

case ",${SYSTEMS:-litellm}," in
*,litellm,*)
  if [ -z "${LITELLM:-}" ]; then
    requirements=bench/peers/litellm/requirements.txt
    venv="${WAKELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline}/bench-litellm"
    # The copy of the list is made last, so an install that was interrupted begins again.
    if ! cmp -s "$requirements" "$venv/requirements.txt"; then
      "${PYTHON:-python3}" -m venv --clear "$venv"
      "$venv/bin/pip" install --quiet --disable-pip-version-check --only-binary :all: -r "$requirements"
      cp "$requirements" "$venv/requirements.txt"
    fi
    export LITELLM="$venv/bin/litellm"
  fi
  ;;
esac

exec node scripts/run.mjs bench/proxy.ts
