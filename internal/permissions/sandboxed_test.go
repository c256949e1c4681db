package permissions

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
)

func TestWhatInitWritesAllowsASandboxedShell(t *testing.T) {
	initial, _, err := config.ParseSettings(".", []byte(config.InitialSettings(nil)))
	require.NoError(t, err)
	without := initial.Permissions
	without.SandboxedShell = false
	for _, script := range []string{
		"python -m pytest", "make test", `python -c "print(1)"`, "mkdir -p a/b", "rm scratch.py", "rm -r build", "sed -i s/a/b/ x.py",
		"cat > x.py <<EOF\nprint(1)\nEOF", "PYTHONPATH=src pytest > /tmp/log", `for f in *.py; do $PYTHON "$f"; done`,
	} {
		assert.Equal(t, Allow, Check(initial.Permissions, "Bash", script).Action, script)
		assert.Equal(t, Ask, Check(without, "Bash", script).Action, script)
	}
	assert.Equal(t, Ask, Check(initial.Permissions, "mcp__db__query", "{}").Action)
	assert.Len(t, RulesFor(initial.Permissions, "Bash", "make test"), 1, "for when the sandbox is open")
}

func TestRestrictionsWinOverASandboxedShell(t *testing.T) {
	p := settings(config.ModeAsk, rules("Bash", Deny, "git push*"), rules("Bash", Ask, "make release"),
		rules("FileEdit", Ask, "migrations/*"), rules("FileWrite", Deny, "*.lock"))
	p.SandboxedShell = true
	for script, want := range map[string]config.Action{
		"make": Allow, "make && git push": Deny, "make release": Ask, "$CMD": Ask, "rm -rf build": Ask, "echo x > /etc/hosts": Deny,
		"echo x > migrations/1.sql": Ask, "cd migrations && rm 1.sql": Ask, "sed -i s/a/b/ ./uv.lock": Deny, "wc migrations/1.sql > n": Allow,
	} {
		assert.Equal(t, want, Check(p, "Bash", script).Action, script)
	}
	for _, p.DefaultMode = range []config.Mode{config.ModeDeny, config.ModePlan} {
		assert.Equal(t, Deny, Check(p, "Bash", "make").Action)
	}
}

func TestSavingARuleDoesNotTurnOnTheSandboxedShell(t *testing.T) {
	content, err := config.WithRule(".", nil, config.Rule{Tool: "Bash", Pattern: "make", Action: Allow})
	require.NoError(t, err)
	assert.NotContains(t, string(content), "sandboxed_shell")
}
