#!/bin/sh
set -eu
exec >&2 # standard output is for the report

go_files() { git ls-files "$@" -- '*.go' ':(exclude,glob)**/vendor/**' ':(exclude,glob)**/testdata/**'; }
configures() { [ -f pyproject.toml ] && grep -q "^\[tool\.$1" pyproject.toml; }
PATH=$PWD/.venv/bin:$PATH

if [ -n "$(go_files)" ]; then
  go_files -z | xargs -0 "$(go env GOROOT)/bin/gofmt" -l -w --
fi
if [ -f Cargo.toml ]; then
  cargo fmt --all
fi
if configures black; then
  black .
elif configures ruff; then
  ruff format --no-cache .
fi
if [ -x node_modules/.bin/prettier ]; then
  node_modules/.bin/prettier --write .
fi
