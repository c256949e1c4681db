package starter

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newInitCommand(a *app) *cobra.Command {
	var unattended, noChecks bool
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Detect how the repository is tested, and write a Level 0 config",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			p, err := a.projectFromArgs(args)
			if err != nil {
				return err
			}
			if store.HasConfig(p.Dir) {
				a.say("%s is there already, and was left as it is.", filepath.Base(store.ConfigPath(p.Dir)))
				if unattended && p.Config.Saturation.AutoHalt {
					a.say("To run unattended, set saturation.auto_halt to false in it.")
				}
			}
			p.Notify = a.say // what was written is this command's result
			if err := p.Init(command.Context(), operator.InitOptions{Unattended: unattended, TryChecks: !noChecks}); err != nil {
				return err
			}
			a.warnAll(p.Notices)
			if refusal := p.Files.Refusal(); refusal != "" {
				a.say("It only watches for now: %s.", refusal)
			}
			a.say("%s.", a.howToHalt(p))
			a.say("Next: `%s doctor --tests` tries the set-up, and `%[1]s run` runs a cycle.", a.commandPrefix())
			return nil
		},
	}
	command.Flags().BoolVar(&unattended, "unattended", false, "keep watching a quiet repository instead of halting")
	command.Flags().BoolVar(&noChecks, "no-checks", false, "do not run setup to try the repository's linters and type checkers")
	return command
}
