#!/bin/sh
# Gets what `npm run test:models` needs, and prints the paths of two files: llama.cpp's server, and the model.
# llama.cpp comes from conda-forge unless PATH has it, and the model from Hugging Face.
set -eu
cd "$(dirname "$0")/.."

LLAMA=9222
MODEL=HuggingFaceTB/SmolLM2-135M-Instruct
cache="${WAKELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline}/model-tools"
mkdir -p "$cache"

if ! command -v llama-server >/dev/null; then
  prefix="$cache/llama-$LLAMA"
  scripts/conda-install.sh "$prefix" "llama.cpp=$LLAMA=cpu*"
  PATH="$prefix/bin:$PATH"
fi

model="$cache/${MODEL#*/}-Q8_0.gguf"
if [ ! -f "$model" ]; then
  work=$(mktemp -d "$cache/partial.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
    curl -fsSL --retry 3 -o "$work/$file" "${HF_ENDPOINT:-https://huggingface.co}/$MODEL/resolve/main/$file"
  done
  node scripts/run.mjs scripts/to-gguf.ts "$work" "$work/whole.gguf"
  llama-quantize "$work/whole.gguf" "$work/small.gguf" Q8_0 >"$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }
  mv "$work/small.gguf" "$model"
fi

command -v llama-server
echo "$model"
