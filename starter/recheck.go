package starter

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newRecheckCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "recheck", Short: "Test the default branch again now, with setup from nothing", Args: cobra.NoArgs}
	a.jsonFlag(command)
	command.RunE = withProject(a.project, func(ctx context.Context, p *operator.Project, _ []string) error {
		if err := cmp.Or(a.prepareToRun(ctx, p), p.CheckNotHalted()); err != nil {
			return err
		}
		a.warn("setting up and testing the default branch, once any running cycle has ended")
		var seen progress
		after, err := p.Recheck(ctx, func(now *state.State) { seen.show(a, now) })
		if err != nil {
			return err
		}
		main := engine.MainOf(&after)
		err = printResult(a, main, func(a *app, main state.Main) {
			out := a.printer()
			out.health(engine.StatusOf(&after, time.Now()))
			if main.Verdict != state.Unknown {
				out.row("Tests", normal, "%s", after.Domain(engine.TestDomain(p.Config)).Summary)
			}
		})
		if err == nil && main.Verdict != state.Green {
			return operator.Errorf(operator.Failed, "the default branch is not green")
		}
		return err
	})
	return command
}
