#!/bin/sh
# Creates or upgrades Temporal's two databases. It runs at every start.
# The SQL_ variables say where PostgreSQL is.
set -eu

migrate() {
	temporal-sql-tool --database "$1" create-database
	temporal-sql-tool --database "$1" setup-schema --version 0.0
	temporal-sql-tool --database "$1" update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$2/versioned"
}

migrate temporal temporal
migrate temporal_visibility visibility
