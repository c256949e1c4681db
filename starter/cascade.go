package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/starter/internal/operator"
)

func newCascadeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cascade DOMAIN EVENT",
		Short: "Report an event in a domain, so that the domains it affects run sooner",
		Args:  cobra.ExactArgs(2),
		RunE: withDomain(a, func(ctx context.Context, p *operator.Project, args []string) error {
			reply, err := p.Cascade(ctx, args[0], args[1])
			a.sayIfAny(reply)
			return err
		}),
	}
}
