package starter

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

func newRollbackCommand(a *app) *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "rollback CYCLE",
		Short: "Revert the agent's merges from a cycle on, restore its state, and halt",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			cycle, err := strconv.Atoi(args[0])
			if err != nil {
				return usagef("%q is not the number of a cycle: `ooda log` lists them", args[0])
			}
			return runRollback(command.Context(), a, cycle, yes)
		},
	}
	command.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return command
}

func runRollback(ctx context.Context, a *app, cycle int, yes bool) error {
	p, err := a.validProject()
	if err != nil {
		return err
	}
	current, err := p.Current(ctx)
	if err != nil {
		return err
	}
	merges, err := engine.PlanRollback(&current, cycle)
	if err != nil {
		return err
	}
	describeRollback(a, cycle, merges)
	if err := a.confirm(ctx, yes, "Roll back?"); err != nil {
		return err
	}
	reply, err := p.Rollback(ctx, cycle)
	a.sayIfAny(reply)
	if p.HaltFile().Read().Halted {
		a.say("The project is halted. Look the repository over, then run `%s resume`.", a.commandPrefix())
	}
	return err
}

func describeRollback(a *app, cycle int, merges []state.Merge) {
	a.say("This puts confidence and the queue back to before cycle %d, and halts.", cycle)
	if len(merges) == 0 {
		a.say("No merge of the agent's stands from that cycle on, so the repository stays as it is.")
		return
	}
	a.say("One new commit reverts these merges, and leaves all other commits alone:")
	for _, m := range merges {
		a.say("  %.8s %s (change %s, cycle %d)", m.Commit, m.Title, m.Change, m.Cycle)
	}
}
