package starter

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

func newWorkerCommand(a *app) *cobra.Command {
	fleet := worker.NewFleet()
	command := &cobra.Command{
		Use:   "worker DIR...",
		Short: "Serve many projects on the Temporal that TEMPORAL_ADDRESS or a profile names",
		Args:  cobra.MinimumNArgs(1),
	}
	command.Flags().StringVar(&fleet.Queue, "queue", "ooda", "the task queue; every worker on it must serve the same folders")
	command.Flags().DurationVar(&fleet.Grace, "grace", 20*time.Second, "how long running steps may go on after SIGTERM")
	command.Flags().BoolVar(&fleet.Trust, "trust", false, "accept a tracked config, settings and skills as the default branch has them")
	command.Flags().IntVar(&fleet.MaxCommands, "max-commands", runtime.GOMAXPROCS(0), "how many suites, setups and agents run at once")
	address := metricsFlag(command)
	command.RunE = func(command *cobra.Command, dirs []string) error {
		if fleet.MaxCommands < 1 {
			return usagef("--max-commands takes 1 or more")
		}
		return unlessStopped(command.Context(), runWorker(command.Context(), a, fleet, dirs, *address))
	}
	return command
}

func runWorker(ctx context.Context, a *app, fleet *worker.Fleet, dirs []string, metrics string) error {
	monitor, err := newMonitor(metrics)
	if err != nil {
		return err
	}
	defer monitor.Close()
	fleet.Log = a.serviceLogger()
	for _, dir := range dirs {
		p, err := operator.Open(a.resolve(dir))
		if err != nil {
			fleet.Skip(worker.ProjectRef{Dir: dir}, err)
			continue
		}
		p.Notify = func(format string, args ...any) { fleet.Log.Info(fmt.Sprintf(format, args...), "dir", p.Dir) }
		fleet.Add(ctx, p)
	}
	if fleet.Empty() {
		return usagef("none of those folders can be served")
	}
	c, err := operator.ConnectFleet(ctx, a.dir, fleet.Log, monitor.SDKMetrics(), embedded.ForProject(fleet.OnlyHome()))
	if err != nil {
		return err
	}
	defer c.Close()
	return fleet.Serve(ctx, c.Client, c.Info, monitor)
}

func metricsFlag(command *cobra.Command) *string {
	return command.Flags().String("metrics", "", "serve /metrics, /healthz and /readyz at `[HOST:]PORT`; HOST is 127.0.0.1 unless given")
}

func newMonitor(address string) (*worker.Monitor, error) {
	monitor, err := worker.NewMonitor(address)
	if err != nil {
		return nil, usagef("--metrics needs a free PORT or HOST:PORT: %v", err)
	}
	return monitor, nil
}
