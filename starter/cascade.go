package starter

import (
	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/workflows"
)

func (a *app) cascadeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cascade DOMAIN EVENT",
		Short: "Report an event in a domain, so that the domains it affects run sooner",
		Args:  cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			p, err := a.projectWithDomain(args[0])
			if err != nil {
				return err
			}
			cascades := engine.Cascades(p.cfg, args[0], args[1:])
			if len(cascades) == 0 {
				return exitf(exitUsage, "no domain depends on the event %q of %s: list it in domain_dependencies.%[2]s.cascade_events (now %v), "+
					"and the affected domains in depends_on", args[1], args[0], p.cfg.DomainDependencies[args[0]].CascadeEvents)
			}
			return a.tellProject(command.Context(), p, workflows.SignalCascade, cascades[0], workflows.SignalCascade)
		},
	}
}
