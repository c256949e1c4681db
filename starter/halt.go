package starter

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/worker"
)

func newHaltCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "halt [REASON]",
		Short: "Stop all work at once, until resume",
		RunE: func(command *cobra.Command, words []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			reason, err := p.Halt(command.Context(), cmp.Or(strings.Join(words, " "), "halted by `ooda halt`"))
			if err != nil {
				return err
			}
			a.say("Halted: %s\n`%s resume` lifts it.", reason, a.commandPrefix())
			return nil
		},
	}
}

func newResumeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Remove the HALT file, whoever made it",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			switch wasHalted, err := p.Resume(command.Context()); {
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
		},
	}
}
