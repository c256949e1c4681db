package starter

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

func newHaltCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "halt [REASON]",
		Short: "Stop all work at once, until resume",
		RunE: withProject(a.project, func(ctx context.Context, p *operator.Project, words []string) error {
			reason, err := p.Halt(ctx, cmp.Or(strings.Join(words, " "), "`ooda halt` was run"))
			if err != nil {
				return err
			}
			a.say("Halted: %s\n`%s resume` lifts it.", reason, a.commandPrefix())
			return nil
		}),
	}
}

func newResumeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Remove the HALT file, whoever made it",
		Args:  cobra.NoArgs,
		RunE: withProject(a.project, func(ctx context.Context, p *operator.Project, _ []string) error {
			switch wasHalted, err := p.Resume(ctx); {
			case err != nil:
				return err
			case !wasHalted:
				a.say("It is not halted.")
			case worker.Present(p.Dir):
				a.say("Resumed.")
			default:
				a.say("Resumed. Nothing runs until `%s run` or `%[1]s up`.", a.commandPrefix())
			}
			return nil
		}),
	}
}
