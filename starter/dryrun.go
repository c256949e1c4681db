package starter

import (
	"context"
	"time"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

// rehearsal is a dry run's result.
type rehearsal struct {
	DryRun bool `json:"dry_run"`
	Cycle  int  `json:"cycle"`
	Level  int  `json:"level"`
	state.Choice
	Gates []string `json:"gates"`
}

// dryRun decides as the next cycle would, from the snapshot. It starts no server.
func (a *app) dryRun(ctx context.Context, p *operator.Project, level int, asJSON bool) error {
	current, err := p.Snapshot()
	if err != nil {
		return err
	}
	served, err := activities.NewProject(p.Name(), p.Dir)
	if err != nil {
		return err
	}
	if level >= 0 {
		current.Policy.Level = level
	}
	now := time.Now()
	r := rehearsal{DryRun: true, Cycle: current.CycleCount + 1, Level: current.Policy.Level, Gates: []string{}}
	if r.Choice, err = activities.Rehearse(ctx, served, current, r.Level, now); err != nil {
		return err
	}
	if due := current.NextCycleAt(now); due.After(now) {
		r.Gates = append(r.Gates, "a real cycle would wait until "+clock(due))
	}
	for _, action := range current.Actions {
		if obstacle := engine.Obstacle(&current, action); action.Status == state.Pending && obstacle != "" {
			r.Gates = append(r.Gates, action.ID+" would wait: "+obstacle)
		}
	}
	if asJSON {
		return printJSON(a, r)
	}
	sheet := a.sheet()
	sheet.heading("Dry run of cycle %d · %s · %s", r.Cycle, p.Name(), operator.LevelName(r.Level))
	sheet.choice(r.Choice, true)
	sheet.rows("Gates", yellow, r.Gates)
	if r.Skill != "" {
		sheet.row("Would", normal, "run %s, and then whatever its report triggers", r.Skill)
	}
	sheet.row("Did", faint, "nothing: no skill ran, nothing was spent, and no state changed")
	return nil
}
