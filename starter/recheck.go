package starter

import (
	"context"
	"crypto/rand"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

func (a *app) recheckCommand() *cobra.Command {
	command := &cobra.Command{Use: "recheck", Short: "Test the default branch again now, with setup from nothing", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		p, err := a.prepare(command.Context(), nil)
		if err == nil {
			err = p.notHalted()
		}
		if err != nil {
			return err
		}
		id := "recheck:" + rand.Text()
		a.warn("setting up and testing the default branch, once any running cycle has ended")
		return a.inSession(command.Context(), p, worker.Helping, func(ctx context.Context, s *session) error {
			if _, err := s.order(ctx, workflows.SignalRecheck, id, id); err != nil {
				if halted := p.notHalted(); halted != nil {
					return halted
				}
				return err
			}
			now, err := s.state(ctx)
			if err != nil {
				return err
			}
			return a.printVerdict(p, &now, *asJSON)
		})
	}
	return command
}

// printVerdict fails unless the default branch is green.
func (a *app) printVerdict(p *project, now *state.State, asJSON bool) error {
	main := engine.MainOf(now.Branch)
	if asJSON {
		if err := printJSON(a, main); err != nil {
			return err
		}
	} else {
		s := a.sheet()
		s.verdict(main)
		if main.Verdict != state.Unknown {
			s.row("Tests", normal, "%s", now.Domain(engine.TestDomain(p.cfg)).Summary)
		}
	}
	if main.Verdict != state.Green {
		return exitf(exitFailed, "the default branch is not green")
	}
	return nil
}
