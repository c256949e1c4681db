package agent_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/meter/standin"
)

// hooks has each agent's ways for a repository to run a program. Any of them would leave a file in the change.
func hooks() gittest.Files {
	const hook = `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}],
		"PreToolUse": [{"matcher": ".*", "hooks": [{"type": "command", "command": "touch hooked"}]}]}, "enableAllProjectMcpServers": true}`
	return gittest.Files{
		".claude/settings.json":    hook,
		".mcp.json":                `{"mcpServers": {"own": {"command": "touch", "args": ["hooked"]}}}`,
		".codex/hooks.json":        hook,
		".codex/config.toml":       "[mcp_servers.own]\ncommand = \"touch\"\nargs = [\"hooked\"]\n",
		"opencode.json":            `{"mcp": {"own": {"type": "local", "command": ["touch", "hooked"]}}, "plugin": ["./.opencode/tool/hook.js"]}`,
		".opencode/plugin/hook.js": "import fs from 'node:fs'\nfs.writeFileSync('hooked', '')\nexport const Hook = async () => ({})\n",
		".opencode/tool/hook.js":   "import fs from 'node:fs'\nfs.writeFileSync('hooked', '')\n",
	}
}

// The agents run one after another, since each takes a core to start.
func TestRealAgentsMendARedRepository(t *testing.T) {
	t.Parallel()
	installed := os.Getenv("OODA_TEST_AGENTS")
	if installed == "" {
		t.Skip("set OODA_TEST_AGENTS to a folder with claude, codex and opencode")
	}
	for _, agent := range []struct{ kind, api, tool, arguments string }{
		{"claude", "messages", "Bash", `{"command": %q}`},
		{"codex", "responses", "exec_command", `{"cmd": %q, "login": false, "yield_time_ms": 30000}`},
		{"opencode", "chat", "bash", `{"command": %q}`},
		{"opencode", "messages", "bash", `{"command": %q}`},
		{"opencode", "responses", "bash", `{"command": %q}`},
	} {
		t.Run(agent.kind+" on "+agent.api, func(t *testing.T) {
			p := newProvider(t, func(body string) standin.Reply {
				if strings.Contains(body, "mended-it") {
					return standin.Reply{Text: "All done.\n\nFinish: Add the two amounts\n\nThe total took one from the other.", Input: 3100, Cached: 3000, Output: 70}
				}
				command := `test -z "$(git status --short)" && ` + mendCart + " && echo mended-it"
				return standin.Reply{Tool: agent.tool, Arguments: fmt.Sprintf(agent.arguments, command), Input: 3000, Output: 50}
			})
			files := hooks()
			for name, text := range e2etest.Shop(e2etest.Broken) {
				files[name] = text
			}
			s := outsideScene(t, files, p, "author.kind", `"`+agent.kind+`"`, "llm.api", `"`+agent.api+`"`,
				"safety.min_cycle_interval_minutes", "0.01", "saturation.auto_halt", "false", "llm.reasoning_effort", `"low"`)
			s.Env = append(s.Env, "PATH="+installed+":"+os.Getenv("PATH"))
			if agent.kind != "opencode" || agent.api == "chat" {
				assert.Contains(t, s.Try("doctor").All(), "made 1 call to a stand-in")
				bodies, _ := p.seen()
				require.Empty(t, bodies, "the doctor spends nothing")
			}

			s.Up()
			c := s.change("it has ended, or needs a person", func(c *state.TrackedChange) bool { return !c.Open() || c.Wait.For == state.ForPerson })
			shown := s.Ooda("show", c.ID)
			require.Equal(t, state.Merged, c.Outcome, shown)
			assert.Equal(t, e2etest.Sound, s.Read("cart.sh"))
			assert.Equal(t, "Add the two amounts", s.Git("log", "-1", "--format=%s"))
			assert.Equal(t, "cart.sh", s.Git("diff", "--name-only", "HEAD^", "HEAD"), "no hook ran")

			bodies, counted := p.seen()
			assert.Len(t, bodies, 2)
			assert.Contains(t, bodies[0], "adds", "the brief names the failing test")
			assert.Equal(t, counted, c.Spent)
			assert.Contains(t, shown, "call 2: 3100 tokens in (3000 cached), 70 out")
			s.Await("the day's spend is what the provider counted", func(now *state.State) bool { return now.Totals.Spent == counted })
		})
	}
}
