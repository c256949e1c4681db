package starter

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/starter/internal/operator"
)

func newTaskCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "task TEXT",
		Short: "Queue an action of your own, already approved",
		Args:  cobra.MinimumNArgs(1),
		RunE: withProject(a.validProject, func(ctx context.Context, p *operator.Project, words []string) error {
			reply, err := p.Task(ctx, strings.Join(words, " "))
			a.sayIfAny(reply)
			return err
		}),
	}
}
