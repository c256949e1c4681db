package starter

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newApproveCommand(a *app) *cobra.Command {
	var always bool
	command := &cobra.Command{
		Use:   "approve ID",
		Short: "Answer an approval, or a change's open question, with yes, or admit a queued action",
		Args:  cobra.ExactArgs(1),
		RunE: withProject(a.project, func(ctx context.Context, p *operator.Project, args []string) error {
			return runAnswer(ctx, a, p, state.Answer{ID: args[0], Approved: true}, always)
		}),
	}
	command.Flags().BoolVar(&always, "always", false, "for a tool call, also save a rule that allows it from now on")
	return command
}

func newRejectCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "reject ID [REASON]",
		Short: "Answer an approval with no, close a change, or drop a queued action",
		Args:  cobra.MinimumNArgs(1),
		RunE: withProject(a.project, func(ctx context.Context, p *operator.Project, args []string) error {
			return runAnswer(ctx, a, p, state.Answer{ID: args[0], Reason: strings.Join(args[1:], " ")}, false)
		}),
	}
}

func runAnswer(ctx context.Context, a *app, p *operator.Project, answer state.Answer, always bool) error {
	effect, err := p.Answer(ctx, answer, always, func(receipt operator.Receipt) { printReceipt(a, receipt) })
	printEffect(a, effect)
	return err
}

func printEffect(a *app, effect *operator.Effect) {
	if effect == nil {
		return
	}
	change := effect.Change
	a.say("%s", change.Status().Line())
	for _, line := range effect.Learned {
		a.say("%s", line)
	}
	if change.Asking() {
		a.say("%s", a.howToAnswer(change.Approval))
	}
	if effect.Halted && change.Open() {
		a.say("That is kept, and acts after `%s resume`.", a.commandPrefix())
	}
}

func printReceipt(a *app, receipt operator.Receipt) {
	for _, rule := range receipt.Rules {
		a.say("Saved in .agent/settings.toml: allow %s %s", rule.Tool, rule.Pattern)
	}
	a.sayIfAny(receipt.Reply)
}
