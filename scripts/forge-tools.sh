#!/bin/sh
# Gets what `npm run test:forges` needs, and prints where it is.
#   gitea     the program, from conda-forge unless PATH has it
#   openapi   GitHub's description of its REST API, from its npm package
#   graphql   a folder with GitHub's GraphQL schema and the engine that runs it, from their npm packages
# With no argument it gets them all.
set -eu

GITEA=1.25.5
OPENAPI=24.0.0
GRAPHQL_SCHEMA=16.0.0
GRAPHQL=16.11.0
cache="${WAKELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline}/forge-tools"
mkdir -p "$cache"

# Each tool is prepared in a temporary folder and then moved into place, because several test files may run this script
# at once, and a run may be interrupted.
work=$(mktemp -d "$cache/partial.XXXXXX")
trap 'rm -rf "$work"' EXIT

get_gitea() {
  command -v gitea && return
  file="$cache/gitea-$GITEA"
  if [ ! -f "$file" ]; then
    # Gitea's one dependency that matters is git, and the tests use the machine's own.
    micromamba create -q -y -p "$work/env" -c conda-forge --no-deps "gitea=$GITEA" >&2
    cp "$work/env/bin/gitea" "$work/gitea"
    mv "$work/gitea" "$file"
  fi
  echo "$file"
}

get_openapi() {
  file="$cache/github-openapi-$OPENAPI.json"
  if [ ! -f "$file" ]; then
    # The package holds every edition of the API, and is too large to be a dependency.
    (cd "$work" && npm pack --silent "@octokit/openapi@$OPENAPI" >/dev/null)
    tar -xzf "$work"/*.tgz -C "$work" package/generated/api.github.com.json
    mv "$work/package/generated/api.github.com.json" "$file"
  fi
  echo "$file"
}

get_graphql() {
  dir="$cache/github-graphql-$GRAPHQL_SCHEMA-$GRAPHQL"
  if [ ! -d "$dir" ]; then
    staged="$work/graphql/$(basename "$dir")"
    mkdir -p "$staged/node_modules/graphql"
    (cd "$work/graphql" && npm pack --silent "@octokit/graphql-schema@$GRAPHQL_SCHEMA" "graphql@$GRAPHQL" >/dev/null)
    tar -xzf "$work"/graphql/octokit-*.tgz -C "$staged" --strip-components=1 package/schema.graphql
    tar -xzf "$work"/graphql/graphql-*.tgz -C "$staged/node_modules/graphql" --strip-components=1
    # This fails if another test file has put the folder there meanwhile.
    mv "$staged" "$cache/" 2>/dev/null || [ -d "$dir" ]
  fi
  echo "$dir"
}

for tool in ${1:-gitea openapi graphql}; do "get_$tool"; done
