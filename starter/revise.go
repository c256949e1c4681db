package starter

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/starter/internal/operator"
)

func newReviseCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "revise ID TEXT",
		Short: "Send an open change back to its author with feedback",
		Args:  cobra.MinimumNArgs(2),
		RunE: withProject(a.project, func(ctx context.Context, p *operator.Project, args []string) error {
			effect, err := p.Revise(ctx, args[0], strings.Join(args[1:], " "), a.sayIfAny)
			printEffect(a, effect)
			return err
		}),
	}
}
