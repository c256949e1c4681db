package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
)

// retryInterval is how often a folder whose config has never loaded is looked at again.
const retryInterval = 2 * time.Second

// Folder is a project's working tree, as a Fleet needs it.
type Folder interface {
	// Reload reads its config again.
	Reload()
	// Ref has no name for as long as the config has never loaded.
	Ref() ProjectRef
	// Prepare readies the state folder and the settings.
	Prepare(context.Context) error
	// Problems returns why it may only watch, and why its config or settings do not load.
	Problems() (unaccepted string, broken error)
}

// Fleet serves many folders from one process. One that cannot be served does not stop the others.
type Fleet struct {
	Queue       string
	Grace       time.Duration // how long running activities may go on once it is stopped
	Trust       bool          // accept tracked files that are just what the default branch has
	MaxCommands int           // that run at once
	Log         *slog.Logger

	options Options
	workers []*Worker
	added   []string     // folders
	named   []ProjectRef // to be served from the start
	// unnamed are those whose config has been broken from the start, so that nothing says what they are called.
	unnamed []Folder

	mu       sync.Mutex
	served   map[string]*servedProject // by folder
	unserved map[string]string         // by folder: why
}

// NewFleet returns a fleet with no folders.
func NewFleet() *Fleet {
	return &Fleet{served: map[string]*servedProject{}, unserved: map[string]string{}}
}

// Serve runs the workers until ctx ends or they cannot go on, and returns the cause.
func (f *Fleet) Serve(ctx context.Context, c client.Client, temporal embedded.Info, monitor *Monitor) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if notice := sandbox.Probe(ctx).Warning(config.SandboxAuto); notice != "" {
		f.Log.Warn(notice)
	}
	f.options = Options{
		Client: c, Mode: Unlimited, Ports: temporal.Ports, Grace: f.Grace, Skip: f.Skip, Failed: fail, Log: f.Log, Limiter: limiter.New(f.MaxCommands),
		Interceptors: []interceptor.WorkerInterceptor{monitor.activityInterceptor(f.Log)},
	}
	if err := f.start(ctx, f.Queue, f.named...); err != nil {
		return err
	}
	monitor.registry.MustRegister(fleetMetrics{f})
	monitor.Serve(c, f.Log, f.Troubles)
	f.Log.Info("Serving", "projects", len(f.served), "unserved", len(f.unserved), "queue", f.Queue,
		"temporal", temporal.Address, "metrics", monitor.Address(), "pid", os.Getpid())
	for ticks := time.Tick(retryInterval); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-ticks:
			f.unnamed = slices.DeleteFunc(f.unnamed, func(folder Folder) bool { return f.admit(ctx, folder) })
		}
	}
	f.Log.Info("Stopping: running steps may finish", "grace", f.Grace.String())
	var stopping sync.WaitGroup
	for _, w := range f.workers {
		stopping.Go(w.Stop)
	}
	stopping.Wait()
	f.Log.Info("Stopped")
	return fmt.Errorf("the worker cannot go on: %w", context.Cause(ctx))
}

// Add prepares a folder for Serve. One whose config is broken is still served, paused, if its name is known.
func (f *Fleet) Add(ctx context.Context, folder Folder) {
	if slices.Contains(f.added, folder.Ref().Dir) {
		return
	}
	f.added = append(f.added, folder.Ref().Dir)
	err := f.prepare(ctx, folder)
	_, broken := folder.Problems()
	switch p := folder.Ref(); {
	case err != nil && !errors.Is(err, broken):
		f.Skip(p, err)
	case p.Name == "":
		f.Skip(p, fmt.Errorf("%w. It will be served once that is mended", broken))
		f.unnamed = append(f.unnamed, folder)
	default:
		if broken != nil {
			f.Log.Error("A project is paused until its config is mended", "dir", p.Dir, "error", broken.Error())
		}
		f.named = append(f.named, p)
	}
}

// Empty reports whether none of the added folders can be served yet.
func (f *Fleet) Empty() bool { return len(f.named) == 0 }

// OnlyHome is the state folder of a fleet's one project, whose own server it may join. It is empty if there are more.
func (f *Fleet) OnlyHome() string {
	if len(f.named) != 1 || len(f.unnamed) > 0 {
		return ""
	}
	return store.HomeOf(f.named[0].Dir).Path()
}

func (f *Fleet) prepare(ctx context.Context, folder Folder) error {
	dir := folder.Ref().Dir
	if f.Trust {
		trust.LoadTrustingDefaultBranch(ctx, store.Locate(dir))
		folder.Reload()
	}
	err := folder.Prepare(ctx)
	if refusal, _ := folder.Problems(); refusal != "" {
		f.Log.Warn("A project only watches: "+refusal, "dir", dir)
	}
	return err
}

// admit serves a project whose config has been mended, and reports whether to
// stop retrying it. It gets a task queue of its own, so that no running step of the
// others is disturbed, and no worker gets its tasks before having the folder.
func (f *Fleet) admit(ctx context.Context, folder Folder) bool {
	folder.Reload()
	p := folder.Ref()
	if p.Name == "" {
		return false
	}
	served, _ := f.list()
	if at := slices.IndexFunc(served, func(other ProjectRef) bool { return other.Name == p.Name }); at >= 0 {
		f.Skip(p, fmt.Errorf("%s is named %s too: give each its own project.name", served[at].Dir, p.Name))
		return false
	}
	_ = f.prepare(ctx, folder) // what is still broken pauses it
	err := f.start(ctx, "", p)
	if _, ok := errors.AsType[*FleetError](err); ok {
		f.Skip(p, errors.New("its config is mended: restart the worker to serve it"))
		return true
	}
	if err == nil {
		f.Log.Info("A mended project is served", "dir", p.Dir, "project", p.Name)
	}
	return err == nil
}

func (f *Fleet) start(ctx context.Context, queue string, projects ...ProjectRef) error {
	options := f.options
	options.Queue, options.Projects = queue, projects
	for i := range projects {
		projects[i].TrustDefaultBranch = f.Trust
	}
	w, err := Start(ctx, options)
	if err != nil {
		return err
	}
	f.workers = append(f.workers, w)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range w.served {
		f.served[p.Dir] = p
		delete(f.unserved, p.Dir)
	}
	return nil
}

// Skip records why a folder is not served, and logs each reason once.
func (f *Fleet) Skip(p ProjectRef, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unserved[p.Dir] != err.Error() {
		f.unserved[p.Dir] = err.Error()
		f.Log.Error("A project is not served", "dir", p.Dir, "error", err.Error())
	}
}

func (f *Fleet) list() (served []ProjectRef, unserved int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range f.served {
		served = append(served, p.supervisor.project)
	}
	return served, len(f.unserved)
}

// Served lists the projects that the fleet serves now.
func (f *Fleet) Served() []ProjectRef {
	served, _ := f.list()
	return served
}

// Troubles says of each folder that nothing is running why that is so.
func (f *Fleet) Troubles() (lines []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for dir, why := range f.unserved {
		lines = append(lines, filepath.Base(dir)+" is not served: "+why)
	}
	for _, p := range f.served {
		if why := p.trouble.Load(); why != nil {
			lines = append(lines, p.Name+" cannot go on: "+*why)
		}
	}
	slices.Sort(lines)
	return lines
}
