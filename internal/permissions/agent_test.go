package permissions_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/permissions"
)

func TestStartingAnOutsideAgent(t *testing.T) {
	named, anything := config.Rule{Tool: "agent", Action: config.Allow}, config.Rule{Tool: "*", Action: config.Allow}
	restriction := config.Rule{Tool: "Bash", Pattern: "curl *", Action: config.Deny}
	for name, c := range map[string]struct {
		mode  config.Mode
		rules []config.Rule
		want  config.Action
	}{
		"by default":                {config.ModeAsk, nil, config.Ask},
		"auto mode":                 {config.ModeAuto, nil, config.Ask},
		"allow mode":                {config.ModeAllow, nil, config.Allow},
		"a wildcard":                {config.ModeAsk, []config.Rule{anything}, config.Allow},
		"allow mode, with a denial": {config.ModeAllow, []config.Rule{restriction}, config.Ask},
		"a wildcard, with a denial": {config.ModeAsk, []config.Rule{anything, restriction}, config.Ask},
		"named, with a denial":      {config.ModeAsk, []config.Rule{named, restriction}, config.Allow},
		"another agent is named":    {config.ModeAsk, []config.Rule{{Tool: "Agent", Pattern: "codex", Action: config.Allow}}, config.Ask},
		"named, in plan mode":       {config.ModePlan, []config.Rule{named}, config.Deny},
		"named, with all denied":    {config.ModeAllow, []config.Rule{named, {Tool: "*", Action: config.Deny}}, config.Deny},
	} {
		p := config.Permissions{DefaultMode: c.mode, SandboxedShell: true, Rules: c.rules}
		assert.Equal(t, c.want, permissions.Check(p, permissions.Agent, "claude").Action, name)
		if c.want == config.Ask {
			p.Rules = append(p.Rules, permissions.RulesFor(p, permissions.Agent, "claude")...)
			assert.Equal(t, config.Allow, permissions.Check(p, permissions.Agent, "claude").Action, "%s, once always allowed", name)
		}
	}
}
