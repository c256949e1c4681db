package embedded

import (
	"path/filepath"
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
)

const (
	clusterName = "active"
	storeName   = "sqlite"
)

// services leaves out Temporal's own worker service. It serves schedules, batch
// jobs and scanners, none of which we use, and slows each start and stop.
var services = []string{
	string(primitives.FrontendService), string(primitives.HistoryService), string(primitives.MatchingService),
}

// serverConfig takes one port for each of services.
func serverConfig(dir string, ports []int) *config.Config {
	cfg := &config.Config{
		Global: config.Global{Membership: config.Membership{BroadcastAddress: loopback}},
		Persistence: config.Persistence{
			DefaultStore:     storeName,
			VisibilityStore:  storeName,
			NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{
				storeName: {SQL: sqlConfig(filepath.Join(dir, databaseFile), "wal", "full")},
			},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: address(ports[0])},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: address(ports[0])},
		Services:            map[string]config.Service{},
	}
	for i, name := range services {
		cfg.Services[name] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: loopback}}
	}
	return cfg
}

// staticHosts replaces gossip, so that a crash leaves no dead member to wait
// for, and ports may differ at each start.
func staticHosts(ports []int) map[primitives.ServiceName]static.Hosts {
	// The absent worker service must be listed too. Nothing can listen on port 0.
	hosts := map[primitives.ServiceName]static.Hosts{primitives.WorkerService: static.SingleLocalHost(address(0))}
	for i, name := range services {
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(address(ports[i]))
	}
	return hosts
}

// tuning suits one process with one shard, where the defaults suit a cluster.
func tuning() dynamicconfig.StaticClient {
	const unlimited, workers = 100_000, 32
	return dynamicconfig.StaticClient{
		// The defaults delay each step of a workflow, and short timers.
		dynamicconfig.TransferProcessorMaxPollRPS.Key(): 2000,
		dynamicconfig.TimerProcessorMaxPollRPS.Key():    2000,
		dynamicconfig.TimerProcessorMaxTimeShift.Key():  100 * time.Millisecond,

		// With several partitions a task can wait where no worker polls.
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,

		// A fleet that wakes at once is not an overload to be shed.
		dynamicconfig.FrontendRPS.Key():                                         unlimited,
		dynamicconfig.FrontendMaxNamespaceRPSPerInstance.Key():                  unlimited,
		dynamicconfig.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): unlimited,
		dynamicconfig.HistoryRPS.Key():                                          unlimited,
		dynamicconfig.MatchingRPS.Key():                                         unlimited,

		// The defaults start over 2,000 goroutines, which can only wait for SQLite's one connection.
		dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():               workers,
		dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():                  workers,
		dynamicconfig.MemoryTimerProcessorSchedulerWorkerCount.Key():            workers,
		dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key():             workers,
		dynamicconfig.ReplicationProcessorSchedulerWorkerCount.Key():            1,
		dynamicconfig.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,
		// Only a cluster's health checks and load shedding read these averages.
		dynamicconfig.PersistenceHealthSignalAggregationEnabled.Key(): false,

		// History does this itself when there is no worker service.
		dynamicconfig.EnableParentClosePolicyWorker.Key(): false,
		// This would call Temporal's makers.
		dynamicconfig.EnableServerVersionCheck.Key(): false,

		// Each cycle is a workflow, and by default the last 128,000 stay in memory though they have ended.
		dynamicconfig.HistoryCacheHostLevelMaxSize.Key(): 1024,
	}
}
