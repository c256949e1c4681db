package starter

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) haltCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "halt [REASON]",
		Short: "Stop all work at once, until resume",
		RunE: func(command *cobra.Command, words []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			// No token: the file is a person's, so the resume signal will not remove it.
			if err := p.halt().Write(cmp.Or(strings.Join(words, " "), "halted by `ooda halt`"), ""); err != nil {
				return fmt.Errorf("the HALT file cannot be written, so stop the worker or send the halt signal: %w", err)
			}
			if p.snapshotTime().IsZero() { // nothing has run here, so git does not ignore the file yet
				_ = p.exclude(command.Context())
			}
			a.say("Halted: %s\n`%s resume` lifts it.", p.halt().Look().Reason, a.self())
			return nil
		},
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Remove the HALT file, whoever made it",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			halt := p.halt()
			if !halt.Exists() {
				a.say("It is not halted.")
				return nil
			}
			if err := halt.Remove(); err != nil {
				return err
			}
			a.say("Resumed.")
			return nil
		},
	}
}
