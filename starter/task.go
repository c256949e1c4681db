package starter

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/workflows"
)

func (a *app) taskCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "task TEXT",
		Short: "Queue an action of your own, already approved",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			p, err := a.configured()
			if err != nil {
				return err
			}
			text := p.vault().Redact(strings.Join(words, " "))
			if refusal := engine.TaskRefusal(text); refusal != "" {
				return exitf(exitUsage, "%s", refusal)
			}
			return a.tellProject(command.Context(), p, workflows.SignalTask, text, engine.TaskSource(text))
		},
	}
}
