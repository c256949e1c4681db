#!/bin/sh
# Creates the namespace if it is missing, and waits until it can be used.
# The server's port opens before it answers, so this tries for two minutes.
set -eu

for _ in $(seq 60); do
	if temporal workflow count --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1; then
		exit 0
	fi
	temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 72h || true
	sleep 2
done
echo "The namespace $TEMPORAL_NAMESPACE cannot be used at $TEMPORAL_ADDRESS." >&2
exit 1
