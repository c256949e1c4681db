package starter

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/workflows"
)

func (a *app) rollbackCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "rollback CYCLE",
		Short: "Revert the agent's merges from a cycle on, restore its state, and halt",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			cycle, err := strconv.Atoi(args[0])
			if err != nil {
				return exitf(exitUsage, "%q is not the number of a cycle: `ooda log` lists them", args[0])
			}
			p, err := a.configured()
			if err != nil {
				return err
			}
			current, _, err := p.current(ctx)
			if err != nil {
				return err
			}
			merges, err := engine.PlanRollback(&current, cycle)
			if err != nil {
				return err
			}
			a.say("This puts confidence and the queue back to before cycle %d, and halts. Merges that a new commit will revert: %d.", cycle, len(merges))
			for _, m := range merges {
				a.say("  %.8s %s (change %s)", m.Commit, m.Title, m.Change)
			}
			if err := a.confirm(ctx, yes, "Roll back?"); err != nil {
				return err
			}
			return a.tellProject(ctx, p, workflows.SignalRollback, cycle, workflows.SignalRollback)
		},
	}
	command.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return command
}
