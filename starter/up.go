package starter

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

func (a *app) upCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "up [DIR]",
		Short: "Run cycles for ever, and print a card for each",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			p, err := a.prepare(ctx, args)
			if err != nil {
				return err
			}
			a.warnOfSandbox(ctx, p)
			saved, _, unreadable := p.Home.Load() // which the session reports
			n := narrator{app: a, project: p, progress: progress{hints: true}, carded: saved.CycleCount, told: saved.Learned}
			if unreadable != nil {
				n.carded = -1
			}
			if err = p.InSession(ctx, worker.Serving, n.follow); ctx.Err() != nil {
				a.warn("stopped. The next `ooda up` goes on from here.")
				return nil
			}
			return err
		},
	}
}

// narrator tells what a running project does. It reads the snapshot, so it costs Temporal nothing.
type narrator struct {
	*app
	project    *operator.Project
	progress   progress
	carded     int      // the last cycle that has had its card; -1 until the Project says
	told       []string // lessons that have been shown
	stopped    string
	unaccepted string
}

func (n *narrator) follow(ctx context.Context, s *operator.Session) error {
	now, err := s.State(ctx)
	if err != nil {
		return err
	}
	if n.carded < 0 {
		n.carded = now.CycleCount
	}
	n.say("%s is up at %s. Temporal: %s, workflow %s.", s.Name(), operator.LevelName(now.Policy.Level), s.Info.Address, workflows.ProjectID(s.Name()))
	if s.Info.UI != "" {
		n.say("UI: %s", s.Info.UI)
	}
	n.say("%s.", n.howToHalt(s.Project))
	status := engine.StatusOf(&now, time.Now())
	if time.Until(status.NextCycleAt) > time.Second {
		n.say("The next cycle is due at %s.", clock(status.NextCycleAt))
	}
	for _, warning := range status.Warnings {
		n.say("%s", warning)
	}
	return s.Follow(ctx, n.tell)
}

func (n *narrator) tell(now *state.State) {
	for _, d := range now.Log {
		if d.Cycle > n.carded {
			n.carded = d.Cycle
			n.card(n.project, d, engine.StatusOf(now, time.Now()), n.told)
			n.told = now.Learned
		}
	}
	n.progress.show(n.app, now)
	for _, line := range operator.Without(now.Learned, n.told) {
		n.warn("%s", line)
	}
	n.told = now.Learned
	if now.Unaccepted != n.unaccepted {
		n.unaccepted = now.Unaccepted
		n.warn("%s", cmp.Or(now.Unaccepted, "nothing waits for `ooda trust` any more"))
	}
	if why := n.whyStopped(now); why != n.stopped {
		n.stopped = why
		n.warn("%s", cmp.Or(why, "resumed"))
	}
}

func (n *narrator) whyStopped(now *state.State) string {
	switch err := stopped(now); {
	case now.Halt.On():
		return fmt.Sprintf("halted: %s\n`%s resume` lifts it.", now.Halt.Reason, n.self())
	case err == nil, engine.Stopped(now) == "" && len(now.Ledger.Grants) > 0: // money that is only set aside may come back
		return ""
	default:
		return "paused: " + err.Error()
	}
}
