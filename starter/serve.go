package starter

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/worker"
)

func (a *app) serverCommand() *cobra.Command {
	options := embedded.Options{UI: true}
	command := &cobra.Command{
		Use:   "server",
		Short: "Run the embedded Temporal server and its UI alone",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			options.Dir, options.Log = filepath.Join(a.dir, "agent", "state"), a.serviceLogger()
			if p, err := a.project(); err == nil { // a fleet's server needs no repository
				options.Dir = p.folder.Path()
				_ = p.exclude(ctx)
			}
			server, err := embedded.Start(ctx, options)
			if info, found := embedded.Find(options.Dir); errors.Is(err, embedded.ErrRunning) && found {
				return fmt.Errorf("this folder's server is running already, at %s, in process %d", info.Address, info.PID)
			}
			if err != nil {
				return err
			}
			defer server.Stop()
			a.say("Temporal: %s\nUI: %s\nServe projects on it with: TEMPORAL_ADDRESS=%[1]s ooda worker DIR...", server.Info().Address, server.Info().UI)
			<-ctx.Done()
			return nil
		},
	}
	command.Flags().IntVar(&options.Port, "port", defaultPort, "Temporal's port; a free one is used if it is taken")
	command.Flags().IntVar(&options.UIPort, "ui-port", defaultUIPort, "the UI's port, likewise")
	return command
}

func (a *app) workerCommand() *cobra.Command {
	options := worker.Options{Role: worker.Serving}
	command := &cobra.Command{
		Use:   "worker DIR...",
		Short: "Serve many projects on the Temporal that TEMPORAL_ADDRESS or a profile names",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, dirs []string) error {
			ctx, log := command.Context(), a.serviceLogger()
			options.Log = log
			options.Skip = func(p worker.Project, err error) {
				log.Error("A project is not served", "dir", p.Dir, "error", err.Error())
			}
			if options.Projects = a.fleet(command, dirs, options.Skip); len(options.Projects) == 0 {
				return exitf(exitUsage, "none of those folders can be served")
			}
			remote, err := remoteOptions()
			if err != nil {
				return err
			}
			if remote.HostPort == "" { // the server of `ooda server` in this folder, or on the usual port
				info, _ := embedded.Find(filepath.Join(a.dir, "agent", "state"))
				remote.HostPort = cmp.Or(info.Address, fmt.Sprintf("127.0.0.1:%d", defaultPort))
			}
			c, err := connectRemote(ctx, remote, log)
			if err != nil {
				return err
			}
			defer c.close()
			if notice := sandbox.Probe(ctx).Notice; notice != "" {
				log.Warn(notice)
			}
			options.Client, options.Ports = c.Client, c.info.Ports
			w, err := worker.Start(ctx, options)
			if err != nil {
				return err
			}
			log.Info("Serving", "projects", len(options.Projects), "queue", options.Queue, "temporal", remote.HostPort, "pid", os.Getpid())
			<-ctx.Done()
			log.Info("Stopping: running steps may finish", "grace", options.Grace.String())
			w.Stop()
			return nil
		},
	}
	command.Flags().StringVar(&options.Queue, "queue", "ooda", "the task queue; every worker on it must serve the same folders")
	command.Flags().DurationVar(&options.Grace, "grace", 20*time.Second, "how long running steps may go on after SIGTERM")
	return command
}

// fleet prepares each folder. One whose config is broken is still served, paused, if its name is known.
func (a *app) fleet(command *cobra.Command, dirs []string, skip func(worker.Project, error)) []worker.Project {
	var projects []worker.Project
	for _, dir := range dirs {
		p, err := (&app{dir: a.dir}).projectIn([]string{dir})
		if err == nil {
			err = initialise(command.Context(), p, false, func(string, ...any) {})
		}
		if err != nil && (p == nil || p.broken == nil || p.name() == "") {
			skip(worker.Project{Dir: dir}, err)
			continue
		}
		projects = append(projects, p.served())
	}
	return projects
}
