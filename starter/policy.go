package starter

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/tools"
)

func newPolicyCommand(a *app) *cobra.Command {
	check := &cobra.Command{
		Use:     "check TOOL INPUT",
		Short:   "Say whether a tool call would be allowed, and why. Nothing is run",
		Example: "  ooda policy check Bash 'git fetch && git clean -fd'\n  ooda policy check FileEdit main.go",
		Args:    cobra.ExactArgs(2),
	}
	a.jsonFlag(check)
	check.RunE = func(cmd *cobra.Command, args []string) error {
		settings, notices, err := store.LoadSettings(a.dir) // settings can be tried out in any folder
		var rules config.Sandbox
		if p, outside := a.project(); outside == nil {
			rules = p.Config.Sandbox
			settings, notices, err = p.Settings, p.Files.SettingsNotices, p.Files.SettingsErr
			if slices.Contains(p.Files.Unaccepted, config.SettingsFile) {
				notices = append(notices, config.SettingsFile+" is not in force until you run `ooda trust`")
			}
		}
		if err != nil {
			return err
		}
		policy, notice := tools.InForce(cmd.Context(), settings.Permissions, rules)
		if notice != "" && strings.EqualFold(args[0], "Bash") {
			notices = append(notices, notice)
		}
		defer a.warnAll(notices)
		return printResult(a, permissions.Check(policy, args[0], args[1]), func(a *app, verdict permissions.Verdict) {
			a.say("%s", strings.TrimSpace(string(verdict.Action)+" "+verdict.Reason+"\n"+verdict.Warning))
		})
	}
	return newParentCommand("policy", "Try out the permission rules", check)
}
