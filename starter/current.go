package starter

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

// patience is how long a running project has to answer before its snapshot is read.
const patience = 2 * time.Second

// current returns the state of the running project, or else its snapshot. It never starts a server.
func (p *project) current(ctx context.Context) (state.State, *state.Temporal, error) {
	options, err := homeOptions(p.folder)
	info := embedded.Info{Address: options.HostPort, UI: os.Getenv(uiVariable)}
	if err == nil && options.HostPort == "" {
		info, _ = embedded.Find(p.folder.Path())
		options.HostPort = info.Address
	}
	var temporal *state.Temporal
	if options.HostPort != "" {
		temporal = &state.Temporal{Address: info.Address, UI: info.UI, WorkflowID: workflows.ProjectID(p.name())}
	}
	if temporal != nil && worker.Present(p.dir) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if c, err := dial(ctx, options, slog.New(slog.DiscardHandler)); err == nil {
			defer c.Close()
			if live, err := worker.Query[state.State](ctx, c, p.name(), workflows.QueryState); err == nil {
				p.overlay(&live)
				return live, temporal, nil
			}
		}
	}
	saved, err := p.saved()
	return saved, temporal, err
}
