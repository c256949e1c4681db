package starter

import "github.com/spf13/cobra"

func newCascadeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cascade DOMAIN EVENT",
		Short: "Report an event in a domain, so that the domains it affects run sooner",
		Args:  cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			p, err := a.projectWithDomain(args[0])
			if err != nil {
				return err
			}
			reply, err := p.Cascade(command.Context(), args[0], args[1])
			a.sayIfAny(reply)
			return err
		},
	}
}
