package starter

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/console"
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
	listen := command.Flags().String("console", "", "serve the console at `[HOST:]PORT`, in place of the configs' console.listen")
	address := metricsFlag(command)
	command.RunE = func(command *cobra.Command, dirs []string) error {
		if fleet.MaxCommands < 1 {
			return usagef("--max-commands takes 1 or more")
		}
		if *listen != "" {
			var err error
			if *listen, err = config.ListenAddress(*listen); err != nil {
				return usagef("--console %v", err)
			}
		}
		return unlessStopped(command.Context(), runWorker(command.Context(), a, fleet, dirs, *address, *listen))
	}
	return command
}

func runWorker(ctx context.Context, a *app, fleet *worker.Fleet, dirs []string, metrics, listen string) error {
	monitor, err := newMonitor(metrics)
	if err != nil {
		return err
	}
	defer monitor.Close()
	fleet.Log = a.serviceLogger()
	var projects []*operator.Project
	for _, dir := range dirs {
		p, err := operator.Open(a.resolve(dir))
		if err != nil {
			fleet.Skip(worker.ProjectRef{Dir: dir}, err)
			continue
		}
		p.Notify = func(format string, args ...any) { fleet.Log.Info(fmt.Sprintf(format, args...), "dir", p.Dir) }
		fleet.Add(ctx, p)
		projects = append(projects, p)
	}
	if fleet.Empty() {
		return usagef("none of those folders can be served")
	}
	c, err := operator.ConnectFleet(ctx, a.dir, fleet.Log, monitor.SDKMetrics(), embedded.ForProject(fleet.OnlyHome()))
	if err != nil {
		return err
	}
	defer c.Close()
	pages, err := serveFleetConsole(fleet, projects, listen)
	if err != nil {
		return err
	}
	defer pages.Close()
	pages.Connect(c)
	fleet.Log.Info("The console is served: `ooda console` in a project prints a link that signs in", "console", pages.Info.URL)
	info := c.Info
	info.Ports = append(slices.Clone(info.Ports), pages.Info.Port) // even for a project that could not be told of it
	return fleet.Serve(ctx, c.Client, info, monitor)
}

// serveFleetConsole listens where the flag says, or else at the first console.listen that a config sets.
func serveFleetConsole(fleet *worker.Fleet, projects []*operator.Project, listen string) (*console.Server, error) {
	usual := config.Default().Console.Listen
	options := console.Options{Listen: listen, Projects: fleet.Served, Troubles: fleet.Troubles, Log: fleet.Log}
	var places []store.Place
	for _, p := range projects {
		stated := p.Config.Console
		if listen == "" && stated.Listen != usual {
			if options.Listen = cmp.Or(options.Listen, stated.Listen); options.Listen != stated.Listen {
				fleet.Log.Warn("A worker has one console, so this project's console.listen is not used", "dir", p.Dir, "listen", options.Listen)
			}
		}
		if !slices.Contains(options.PublicURLs, stated.PublicURL) {
			options.PublicURLs = append(options.PublicURLs, stated.PublicURL)
		}
		places = append(places, p.Place)
	}
	var err error
	if options.Dir, err = store.SharedConsole(places, fleet.Queue); options.Dir == "" {
		return nil, fmt.Errorf("the console cannot be served: %w", err)
	} else if err != nil {
		fleet.Log.Warn("`ooda console` will not find the console in every project", "error", err.Error())
	}
	return console.Serve(options)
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
