// Command cluster is a Temporal server on PostgreSQL, for the tests. It reads
// the variables that the temporalio/server image reads, through the same template.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	_ "go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql" // the database's plugin
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"
	"go.temporal.io/server/temporal"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	cfg, err := config.Load(config.WithEmbedded())
	if err != nil {
		return err
	}
	stores := cfg.Persistence.DataStores
	if err := errors.Join(
		setUp(stores[cfg.Persistence.DefaultStore].SQL, "temporal", versions.Version),
		setUp(stores[cfg.Persistence.VisibilityStore].SQL, "visibility", versions.VisibilityVersion),
	); err != nil {
		return err
	}
	// Fixed hosts stand in for gossip, which a loaded machine can time out.
	hosts := map[primitives.ServiceName]static.Hosts{}
	for _, name := range temporal.DefaultServices {
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(fmt.Sprintf("127.0.0.1:%d", cfg.Services[name].RPC.GRPCPort))
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(cfg),
		temporal.ForServices([]string{string(primitives.FrontendService), string(primitives.HistoryService), string(primitives.MatchingService)}),
		temporal.WithStaticHosts(hosts),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.InterruptOn(temporal.InterruptCh()),
	)
	if err != nil {
		return err
	}
	return server.Start()
}

// setUp gives an empty database its schema.
func setUp(store *config.SQL, name, version string) error {
	db, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, store, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if _, err := db.ReadSchemaVersion(store.DatabaseName); err == nil {
		return nil
	}
	statements, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+name+"/schema.sql")
	if err != nil {
		return err
	}
	return errors.Join(db.Exec(string(statements)), db.CreateSchemaVersionTables(), db.UpdateSchemaVersion(store.DatabaseName, version, version))
}
