#!/bin/sh
set -eu
exec >&2 # standard output is for the report

if [ -f go.mod ]; then
  go get -t -u ./...
  go mod tidy
  if [ -f vendor/modules.txt ]; then go mod vendor; fi
fi
if [ -f package-lock.json ]; then
  npm update --package-lock-only --ignore-scripts --no-audit --no-fund
fi
if [ -f Cargo.lock ]; then
  cargo update
fi
