package starter

import (
	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newRecheckCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "recheck", Short: "Test the default branch again now, with setup from nothing", Args: cobra.NoArgs}
	a.jsonFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		p, err := a.preparedProject(command.Context(), nil)
		if err == nil {
			err = p.CheckNotHalted()
		}
		if err != nil {
			return err
		}
		a.warn("setting up and testing the default branch, once any running cycle has ended")
		after, err := p.Recheck(command.Context())
		if err != nil {
			return err
		}
		return printVerdict(a, p, &after)
	}
	return command
}

// printVerdict fails unless the default branch is green.
func printVerdict(a *app, p *operator.Project, now *state.State) error {
	main := engine.MainOf(now.Branch)
	if a.json {
		if err := printJSON(a, main); err != nil {
			return err
		}
	} else {
		out := a.printer()
		out.verdict(main)
		if main.Verdict != state.Unknown {
			out.row("Tests", normal, "%s", now.Domain(engine.TestDomain(p.Config)).Summary)
		}
	}
	if main.Verdict != state.Green {
		return operator.Errorf(operator.Failed, "the default branch is not green")
	}
	return nil
}
