package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newRevertCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "revert ID",
		Short: "Propose the revert of a change that was merged",
		Args:  cobra.ExactArgs(1),
		RunE: withProject(a.validProject, func(ctx context.Context, p *operator.Project, args []string) error {
			effect, err := p.Revert(ctx, args[0], a.sayIfAny)
			if printEffect(a, effect); effect != nil && effect.Change.Outcome == state.Failed {
				return operator.Errorf(operator.Failed, "no revert was proposed")
			}
			return err
		}),
	}
}
