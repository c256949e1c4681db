package starter

import (
	"strings"

	"github.com/spf13/cobra"
)

func newTaskCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "task TEXT",
		Short: "Queue an action of your own, already approved",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			p, err := a.validProject()
			if err != nil {
				return err
			}
			reply, err := p.Task(command.Context(), strings.Join(words, " "))
			a.sayIfAny(reply)
			return err
		},
	}
}
