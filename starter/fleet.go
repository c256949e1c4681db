package starter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/worker"
)

// mendInterval is how often a folder whose config has never loaded is looked at again.
const mendInterval = 2 * time.Second

// fleet is the folders that `ooda worker` was given, and the workers that serve them.
type fleet struct {
	options worker.Options
	trust   bool // the default branch's tracked files
	workers []*worker.Worker
	// unnamed are those whose config has been broken from the start, so that nothing says what they are called.
	unnamed []*project

	mu       sync.Mutex
	served   map[string]worker.Project // by folder
	unserved map[string]string         // by folder: why
}

func (a *app) workerCommand() *cobra.Command {
	f := &fleet{options: worker.Options{Role: worker.Serving}, served: map[string]worker.Project{}, unserved: map[string]string{}}
	command := &cobra.Command{
		Use:   "worker DIR...",
		Short: "Serve many projects on the Temporal that TEMPORAL_ADDRESS or a profile names",
		Args:  cobra.MinimumNArgs(1),
	}
	command.Flags().StringVar(&f.options.Queue, "queue", "ooda", "the task queue; every worker on it must serve the same folders")
	command.Flags().DurationVar(&f.options.Grace, "grace", 20*time.Second, "how long running steps may go on after SIGTERM")
	command.Flags().BoolVar(&f.trust, "trust", false, "accept a tracked config, settings and skills as the default branch has them")
	address := metricsFlag(command)
	command.RunE = func(command *cobra.Command, dirs []string) error {
		return unlessStopped(command.Context(), a.serveFleet(command.Context(), f, dirs, *address))
	}
	return command
}

func (a *app) serveFleet(ctx context.Context, f *fleet, dirs []string, metrics string) error {
	watch, err := newMonitor(metrics)
	if err != nil {
		return err
	}
	defer watch.close()
	log := a.serviceLogger()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	f.options.Log, f.options.Observe, f.options.Failed = log, watch.steps(log), fail
	projects := f.prepare(ctx, a, dirs)
	if len(projects) == 0 {
		return exitf(exitUsage, "none of those folders can be served")
	}
	c, err := a.connectFleet(ctx, log, embedded.ForProject(f.onlyHome(projects)))
	if err != nil {
		return err
	}
	defer c.close()
	if notice := sandbox.Probe(ctx).Warning(config.SandboxAuto); notice != "" {
		log.Warn(notice)
	}
	f.options.Client, f.options.Ports = c.Client, c.info.Ports
	if err := f.start(ctx, f.options.Queue, projects...); err != nil {
		return err
	}
	watch.serve(c.Client, f, log)
	log.Info("Serving", "projects", len(f.served), "unserved", len(f.unserved), "queue", f.options.Queue,
		"temporal", c.info.Address, "metrics", watch.address(), "pid", os.Getpid())
	for pause(ctx, mendInterval) {
		f.unnamed = slices.DeleteFunc(f.unnamed, func(p *project) bool { return f.admit(ctx, p) })
	}
	log.Info("Stopping: running steps may finish", "grace", f.options.Grace.String())
	f.stop()
	log.Info("Stopped")
	return fmt.Errorf("the worker cannot go on: %w", context.Cause(ctx))
}

// prepare readies each folder. One whose config is broken is still served, paused, if its name is known.
func (f *fleet) prepare(ctx context.Context, a *app, dirs []string) (projects []worker.Project) {
	seen := map[string]bool{}
	for _, dir := range dirs {
		p, err := locate(a.resolve(dir))
		if err != nil {
			f.skip(worker.Project{Dir: dir}, err)
			continue
		}
		if seen[p.dir] {
			continue
		}
		seen[p.dir] = true
		switch err := f.ready(ctx, p); {
		case err != nil && !errors.Is(err, p.broken):
			f.skip(p.served(), err)
		case p.name() == "":
			f.skip(p.served(), fmt.Errorf("%w. It will be served once that is mended", p.broken))
			f.unnamed = append(f.unnamed, p)
		default:
			if p.broken != nil {
				f.options.Log.Error("A project is paused until its config is mended", "dir", p.dir, "error", p.broken.Error())
			}
			projects = append(projects, p.served())
		}
	}
	return projects
}

// onlyHome is the home of a fleet's one project, whose own server it may join. It is empty if there are more.
func (f *fleet) onlyHome(projects []worker.Project) string {
	p, err := locate(projects[0].Dir)
	if err != nil || len(projects)+len(f.unnamed) > 1 {
		return ""
	}
	return p.folder.Path()
}

// ready is project.ready with the log for a terminal.
func (f *fleet) ready(ctx context.Context, p *project) error {
	if f.trust {
		trust.LoadTrustingDefaultBranch(ctx, p.place)
		p.reload()
	}
	err := p.ready(ctx, func(format string, args ...any) { f.options.Log.Info(fmt.Sprintf(format, args...), "dir", p.dir) })
	if refusal := p.files.Refusal(); refusal != "" {
		f.options.Log.Warn("A project only watches: "+refusal, "dir", p.dir)
	}
	return err
}

// admit serves a project whose config has been mended, and reports whether it
// is done with. It gets a task queue of its own, so that no running step of the
// others is disturbed, and no worker gets its tasks before having the folder.
func (f *fleet) admit(ctx context.Context, p *project) bool {
	if p.reload(); p.name() == "" {
		return false
	}
	served, _ := f.list()
	if at := slices.IndexFunc(served, func(other worker.Project) bool { return other.Name == p.name() }); at >= 0 {
		f.skip(p.served(), fmt.Errorf("%s is named %s too: give each its own project.name", served[at].Dir, p.name()))
		return false
	}
	_ = f.ready(ctx, p) // what is still broken pauses it
	err := f.start(ctx, "", p.served())
	if _, ok := errors.AsType[*worker.FleetError](err); ok {
		f.skip(p.served(), errors.New("its config is mended: restart the worker to serve it"))
		return true
	}
	if err == nil {
		f.options.Log.Info("A mended project is served", "dir", p.dir, "project", p.name())
	}
	return err == nil
}

func (f *fleet) start(ctx context.Context, queue string, projects ...worker.Project) error {
	options, skipped := f.options, map[string]bool{}
	options.Queue, options.Projects = queue, projects
	for i := range projects {
		projects[i].TrustDefaultBranch = f.trust
	}
	options.Skip = func(p worker.Project, err error) {
		skipped[p.Dir] = true
		f.skip(p, err)
	}
	w, err := worker.Start(ctx, options)
	if err != nil {
		return err
	}
	f.workers = append(f.workers, w)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range projects {
		if !skipped[p.Dir] {
			f.served[p.Dir] = p
			delete(f.unserved, p.Dir)
		}
	}
	return nil
}

// skip records why a folder is not served, and logs each reason once.
func (f *fleet) skip(p worker.Project, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unserved[p.Dir] != err.Error() {
		f.unserved[p.Dir] = err.Error()
		f.options.Log.Error("A project is not served", "dir", p.Dir, "error", err.Error())
	}
}

func (f *fleet) list() (served []worker.Project, unserved int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.served)), len(f.unserved)
}

func (f *fleet) stop() {
	var stopping sync.WaitGroup
	for _, w := range f.workers {
		stopping.Go(w.Stop)
	}
	stopping.Wait()
}
