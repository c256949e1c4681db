package starter

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/console"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

func newUpCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "up [DIR]",
		Short: "Run cycles for ever, and print a card for each",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			p, err := a.projectFromArgs(args)
			if err == nil {
				err = a.prepareToRun(ctx, p)
			}
			if err != nil {
				return err
			}
			warnOfSandbox(ctx, a, p)
			pages, err := console.Serve(console.Options{
				Listen: p.Config.Console.Listen, PublicURLs: []string{p.Config.Console.PublicURL}, Dir: p.Place.OwnConsole(), Log: p.Log,
				Projects: onlyProject(p.Ref()),
			})
			if err != nil {
				return err
			}
			defer pages.Close()
			saved, _, unreadable := p.Home.Load() // which the session reports
			f := follower{app: a, project: p, console: pages, progress: progress{hints: true}, lastCard: saved.CycleCount, shown: saved.Learned}
			if unreadable != nil {
				f.lastCard = -1
			}
			if err = p.InSession(ctx, worker.Unlimited, f.follow); ctx.Err() != nil {
				a.warn("stopped. The next `ooda up` goes on from here.")
				return nil
			}
			return err
		},
	}
}

func onlyProject(ref worker.ProjectRef) func() []worker.ProjectRef {
	return func() []worker.ProjectRef { return []worker.ProjectRef{ref} }
}

// follower prints what a running project does, each thing once.
type follower struct {
	*app
	project    *operator.Project
	console    *console.Server
	progress   progress
	searching  bool
	lastCard   int      // the last cycle that has had its card; -1 until the workflow says
	shown      []string // lessons that have been shown
	stopped    string   // why no cycle could start, as last printed
	unaccepted string   // what waited for `ooda trust`, as last printed
}

func (f *follower) follow(ctx context.Context, s *operator.Session) error {
	f.console.Connect(s.Connection)
	defer f.console.Connect(nil)
	now, err := s.State(ctx)
	if err != nil {
		return err
	}
	if f.lastCard < 0 {
		f.lastCard = now.CycleCount
	}
	f.say("%s is up at %s. Temporal: %s, workflow %s.", s.Name(), operator.LevelName(now.Policy.Level), s.Info.Address, workflows.ProjectID(s.Name()))
	f.say("Console: %s", f.howToSignIn(f.console.Info))
	if s.Info.UI != "" {
		f.say("UI: %s", s.Info.UI)
	}
	f.say("%s.", f.howToHalt(s.Project))
	status := engine.StatusOf(&now, time.Now())
	if time.Until(status.NextCycleAt) > time.Second {
		f.say("The next cycle is due at %s.", clock(status.NextCycleAt))
	}
	for _, warning := range status.Warnings {
		f.say("%s", warning)
	}
	return s.Follow(ctx, f.update)
}

func (f *follower) update(now *state.State) {
	for _, d := range now.Log {
		if d.Cycle > f.lastCard {
			f.lastCard = d.Cycle
			printCard(f.app, f.project, d, engine.StatusOf(now, time.Now()), f.shown)
			f.shown = now.Learned
		}
	}
	if f.searching && now.Search == nil {
		out := f.printer()
		out.heading("The search has ended")
		out.health(engine.StatusOf(now, time.Now()))
		out.blankLine()
	}
	f.searching = now.Search != nil
	f.progress.show(f.app, now)
	for _, line := range plain.Without(now.Learned, f.shown) {
		f.warn("%s", line)
	}
	f.shown = now.Learned
	if now.Unaccepted != f.unaccepted {
		f.unaccepted = now.Unaccepted
		f.warn("%s", cmp.Or(now.Unaccepted, "nothing waits for `ooda trust` any more"))
	}
	if why := f.whyStopped(now); why != f.stopped {
		f.stopped = why
		f.warn("%s", cmp.Or(why, "resumed"))
	}
}

func (f *follower) whyStopped(now *state.State) string {
	switch err := whyNoCycle(now); {
	case now.Halt.On():
		return fmt.Sprintf("halted: %s\n`%s resume` lifts it.", now.Halt.Reason, f.commandPrefix())
	case err == nil, engine.Stopped(now) == "" && len(now.Ledger.Grants) > 0: // money that is only set aside may come back
		return ""
	default:
		return "paused: " + err.Error()
	}
}
