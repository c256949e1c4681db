package operator

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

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

// Current returns the state of the running project, or else its snapshot. It never starts a server.
func (p *Project) Current(ctx context.Context) (state.State, *state.Temporal, error) {
	options, err := ClientOptions(p.Home)
	info := embedded.Info{Address: options.HostPort, UI: os.Getenv(uiVariable)}
	if err == nil && options.HostPort == "" {
		info, _ = embedded.Find(p.Home.Path())
		options.HostPort = info.Address
	}
	var temporal *state.Temporal
	if options.HostPort != "" {
		temporal = &state.Temporal{Address: info.Address, UI: info.UI, WorkflowID: workflows.ProjectID(p.Name())}
	}
	if temporal != nil && worker.Present(p.Dir) {
		ctx, cancel := context.WithTimeout(ctx, liveQueryTimeout)
		defer cancel()
		if c, err := Dial(ctx, options, slog.New(slog.DiscardHandler)); err == nil {
			defer c.Close()
			if live, err := worker.Query[state.State](ctx, c, p.Name(), workflows.QueryState); err == nil {
				p.overlay(&live)
				return live, temporal, nil
			}
		}
	}
	saved, err := p.Snapshot()
	return saved, temporal, err
}

// Status returns how the project stands, and the state that this was read from.
func (p *Project) Status(ctx context.Context) (state.Status, *state.State, error) {
	current, temporal, err := p.Current(ctx)
	if err != nil {
		return state.Status{}, nil, err
	}
	p.readLocalHead(ctx, &current)
	status := p.statusOf(&current)
	status.StateDir, status.Temporal = p.Home.Path(), temporal
	return status, &current, nil
}

// readLocalHead keeps a verdict from passing for that of a commit made since. A
// hosted forge is not asked, so that status needs no network and no token.
func (p *Project) readLocalHead(ctx context.Context, current *state.State) {
	if p.Broken != nil || p.Config.Forge.Kind != config.ForgeLocal {
		return
	}
	var branch forge.Branch
	f, err := forges.Open(ctx, p.Dir, p.Config, p.Vault())
	if err == nil {
		branch, err = f.Default(ctx)
	}
	if err != nil {
		current.Branch = state.Branch{Unwatched: err.Error()}
	}
	current.Branch.Head = branch.Head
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
	return status
}
