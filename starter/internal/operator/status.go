package operator

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

// liveQueryTimeout is how long a running project has to answer before its snapshot is read.
const liveQueryTimeout = 2 * time.Second

// RunningTemporal returns the project's Temporal. Its HostPort is empty if that is embedded and not running.
func (p *Project) RunningTemporal() (client.Options, embedded.Info) {
	options, err := ClientOptions(p.Home)
	info := embedded.Info{Address: options.HostPort, UI: os.Getenv(uiVariable)}
	if err == nil && options.HostPort == "" {
		info, _ = embedded.Find(p.Home.Path())
		options.HostPort = info.Address
	}
	return options, info
}

// live asks the running project for its state. trouble says why a worker that is there gives none.
func (p *Project) live(ctx context.Context) (current *state.State, trouble string) {
	options, _ := p.RunningTemporal()
	if options.HostPort == "" || !worker.Present(p.Dir) {
		return nil, ""
	}
	ctx, cancel := context.WithTimeout(ctx, liveQueryTimeout)
	defer cancel()
	const silent = "A worker has this project, but did not answer just now. It may be suspended or overloaded."
	c, err := Dial(ctx, options, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, silent
	}
	defer c.Close()
	if run, err := worker.RunningExecution(ctx, c, workflows.ProjectID(p.Name())); err == nil && run == nil {
		return nil, "The project's workflow has ended. Its worker starts it again, or says why not."
	}
	s, err := worker.Query[state.State](ctx, c, p.Name(), workflows.QueryState)
	if err != nil {
		return nil, silent
	}
	p.overlay(&s)
	return &s, ""
}

// Current returns the state of the running project, or else its snapshot. It never starts a server.
func (p *Project) Current(ctx context.Context) (state.State, error) {
	if live, _ := p.live(ctx); live != nil {
		return *live, nil
	}
	return p.Snapshot()
}

// Status returns how the project stands, and the state that this was read from.
func (p *Project) Status(ctx context.Context) (state.Status, *state.State, error) {
	current, trouble := p.live(ctx)
	running := current != nil
	if !running {
		saved, err := p.Snapshot()
		if err != nil {
			return state.Status{}, nil, err
		}
		current = &saved
	}
	p.readLocalHead(ctx, current)
	status := p.statusOf(current)
	status.StateDir, status.Running = p.Home.Path(), &running
	if note := p.UnwatchedOrigin(); note != "" && status.Drift == "" {
		status.Warnings = append(status.Warnings, note)
	}
	if trouble != "" {
		status.Warnings = append(status.Warnings, trouble)
	}
	if _, info := p.RunningTemporal(); info.Address != "" {
		status.Temporal = &state.Temporal{Address: info.Address, UI: info.UI, WorkflowID: workflows.ProjectID(p.Name())}
	}
	if consoles := p.Place.Consoles(); len(consoles) > 0 {
		status.Console = &consoles[0].Console
	}
	return status, current, nil
}

// SavedStatus is Status from the snapshot alone, which asks nothing of Temporal.
func (p *Project) SavedStatus(ctx context.Context) (state.Status, *state.State, error) {
	saved, err := p.Snapshot()
	p.readLocalHead(ctx, &saved)
	return p.statusOf(&saved), &saved, err
}

// readLocalHead keeps a verdict from passing for that of a commit made since. A
// server is not asked, so that status needs no network and no token.
func (p *Project) readLocalHead(ctx context.Context, current *state.State) {
	if p.Broken != nil || p.Config.Forge.Kind != config.ForgeLocal {
		return
	}
	var branch forge.Branch
	f, err := forges.Open(ctx, p.Dir, p.Config, p.Vault())
	if err == nil {
		branch, err = f.Default(ctx)
	}
	if clone, ok := f.(forge.DriftReporter); ok {
		current.Branch.Drift, _ = clone.Drift(ctx) // the status can do without
	}
	current.Branch.Head, current.Branch.Unreadable = branch.Head, state.Unreadable{}
	if err != nil {
		current.Branch.Unreadable.Why, current.Branch.UnknownSince = err.Error(), time.Now()
	}
}

// statusOf adds to a state's status what only the config and the last decision know.
func (p *Project) statusOf(current *state.State) state.Status {
	status := engine.StatusOf(current, time.Now())
	for name, domain := range p.Config.Domains {
		if domain.Active() {
			status.Domains[name] = current.Domain(name)
		}
	}
	if n := len(current.Log); n > 0 {
		for _, out := range current.Log[n-1].LeftOut {
			if out.Domain == state.Implementation {
				status.Warnings = append(status.Warnings, "At the last cycle no change could be written: "+out.Why)
			}
		}
	}
	files, _ := os.ReadDir(filepath.Dir(p.Home.SnapshotPath())) // there is none before the first run
	for _, file := range files {
		if strings.HasPrefix(file.Name(), filepath.Base(p.Home.SnapshotPath())+".damaged-") {
			status.Warnings = append(status.Warnings, fmt.Sprintf(
				"The snapshot was found damaged, and is kept as %s. Delete that copy to clear this note.", p.Home.Path("evolve", file.Name())))
		}
	}
	if slices.ContainsFunc(p.DomainsUsing(engine.UpdateDeps), func(name string) bool { return p.Config.Domains[name].Active() }) {
		status.Updates = p.Home.Updates()
		engine.RefreshUpdates(current, status.Updates)
	}
	return status
}
