package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newTrustCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "trust", Short: "Show what the tracked config, settings and skills allow, and accept them as they are", Args: cobra.NoArgs,
	}
	yes := command.Flags().Bool("yes", false, "do not ask")
	command.RunE = withProject(a.project, func(ctx context.Context, p *operator.Project, _ []string) error {
		return runTrust(ctx, a, p, *yes)
	})
	return command
}

func runTrust(ctx context.Context, a *app, p *operator.Project, yes bool) error {
	preview := trust.Preview(ctx, p.Place)
	if err := preview.Err(); err != nil {
		return err
	}
	out := a.printer()
	out.width = 0 // a command is shown as it is
	out.heading("%s · tracked by git: %s", preview.Config.Project.Name, cmp.Or(strings.Join(preview.Tracked(), ", "), "none of these files"))
	out.rows("New", yellow, p.Files.Unaccepted)
	out.allowedByConfig(preview.Config)
	out.allowedBySettings(preview.Settings)
	out.allowedBySkills(preview.Enabled())
	if len(p.Files.Unaccepted) > 0 || p.Broken != nil {
		if err := a.confirm(ctx, yes, "Accept them as they are?"); err != nil {
			return err
		}
	}
	if err := trust.Accept(p.Place, preview); err != nil {
		return err
	}
	if p.Reload(); len(p.Files.Unaccepted) > 0 {
		return fmt.Errorf("%s changed meanwhile, or is invalid as shown above: run `%s trust` again", strings.Join(p.Files.Unaccepted, ", "), a.commandPrefix())
	}
	p.HaltFile().Prepare()
	a.say("Accepted. Once git tracks any other content for them, nothing is written or spent until you accept that too.")
	return nil
}

// allowedByConfig lists every key that differs from its default, so that none can slip by, the riskiest in words first.
func (out *printer) allowedByConfig(cfg config.Config) {
	out.row("Level", normal, "%s.%s", operator.LevelName(cfg.Level()), describeLevel(cfg))
	if cfg.Sandbox.Mode == config.SandboxOff {
		out.row("Sandbox", red, "off: the repository's commands run with your rights, and can read and change all your files")
	}
	for _, ref := range cfg.Refs() {
		out.row("Reads", yellow, "the credential in %s", ref)
	}
	out.rows("Config", normal, config.Differences(cfg))
}

func (out *printer) allowedBySettings(settings config.Settings) {
	out.row("Tools", normal, "mode %s", settings.Permissions.DefaultMode)
	if settings.Permissions.SandboxedShell {
		out.row("Tools", normal, "any shell command, in a full sandbox with no network")
	}
	var allowed []string
	for _, rule := range settings.Permissions.Rules {
		if rule.Action == config.Allow {
			allowed = append(allowed, fmt.Sprintf("%s %q", rule.Tool, cmp.Or(rule.Pattern, "*")))
		}
	}
	if len(allowed) > 0 {
		out.row("Tools", normal, "allowed: %s", strings.Join(allowed, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(settings.MCPServers)) {
		server, _ := json.Marshal(settings.MCPServers[name]) // it is all text
		out.row("MCP", red, "%s runs outside the sandbox, with your rights: %s", name, server)
	}
}

func (out *printer) allowedBySkills(enabled []trust.Skill) {
	for _, skill := range enabled {
		does := "briefs the model"
		if skill.Contract.Run != "" {
			does = fmt.Sprintf("runs %q", skill.Contract.Run)
		}
		if skill.Contract.Network {
			does += ", with the network"
		}
		if !skill.Contract.ReadOnly {
			does += ", and its edits become changes"
		}
		if skill.Err != nil {
			does = "is invalid: " + skill.Err.Error()
		}
		out.row("Skill", normal, "skills/%s %s", skill.Name, does)
	}
}
