package starter

import (
	"cmp"
	"context"
	"time"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

type dryRunResult struct {
	DryRun bool `json:"dry_run"`
	Cycle  int  `json:"cycle"`
	Level  int  `json:"level"`
	state.Choice
	Gates []string `json:"gates"`
}

// runDryRun decides as the next cycle would, from the snapshot. It starts no server.
// A nil level is the config's.
func runDryRun(ctx context.Context, a *app, p *operator.Project, level *int) error {
	a.warnAll(p.Notices)
	if err := cmp.Or(p.Broken, p.Place.Unimported(), p.CheckNotHalted()); err != nil {
		return err
	}
	current, err := p.Snapshot()
	if err != nil {
		return err
	}
	served, err := activities.NewProjectEnv(p.Name(), p.Dir)
	if err != nil {
		return err
	}
	if level != nil {
		current.Policy.Level = *level
	}
	now := time.Now()
	r := dryRunResult{DryRun: true, Cycle: current.CycleCount + 1, Level: current.Policy.Level, Gates: []string{}}
	if r.Choice, err = activities.DryRun(ctx, served, current, r.Level, now); err != nil {
		return err
	}
	if due := current.NextCycleAt(now); due.After(now) {
		r.Gates = append(r.Gates, "a real cycle would wait until "+clock(due))
	}
	for _, action := range current.Actions {
		if obstacle := engine.WhyBlocked(&current, action); action.Status == state.Pending && obstacle != "" {
			r.Gates = append(r.Gates, action.ID+" would wait: "+obstacle)
		}
	}
	if a.json {
		return printJSON(a, r)
	}
	out := a.printer()
	out.heading("Dry run of cycle %d · %s · %s", r.Cycle, p.Name(), operator.LevelName(r.Level))
	out.choice(r.Choice, true)
	out.rows("Gates", yellow, r.Gates)
	if r.Skill != "" {
		out.row("Would", normal, "run %s, and then whatever its report triggers", r.Skill)
	}
	out.row("Did", faint, "nothing: no skill ran, nothing was spent, and no state changed")
	return nil
}
