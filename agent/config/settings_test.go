package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mustParseSettings(t *testing.T, text string) Settings {
	t.Helper()
	settings, notices, err := ParseSettings("shop", []byte(text))
	require.NoError(t, err)
	assert.Empty(t, notices)
	return settings
}

func TestSettingsAreRead(t *testing.T) {
	assert.Equal(t, Settings{Permissions: Permissions{DefaultMode: ModeAsk, Unanswered: UnansweredWait}}, mustParseSettings(t, ""))
	assert.Equal(t, Settings{
		Permissions: Permissions{DefaultMode: ModePlan, Unanswered: UnansweredDeny, Rules: []Rule{{"bash", "", Deny}}},
		MCPServers: map[string]MCPServer{
			"a": {Command: "serve", Args: []string{"-p", "80"}, Env: map[string]string{"A_TOKEN": "$T", "_X": "y"}},
			"b": {URL: "http://[::1]:8000/mcp"},
		},
	}, mustParseSettings(t, "\ufeff"+`
		permissions = {default_mode = "Plan", unanswered = "deny", rules = [{tool = "bash", action = "deny"}]}
		mcp_servers.a = {command = "serve", args = ["-p", 80], env = {A_TOKEN = "${T}", _X = "y"}}
		mcp_servers.b.url = "http://[::1]:8000/mcp"`))
}

func TestBadSettingsAreRefused(t *testing.T) {
	rule := func(keys string) string { return "permissions.rules = [{" + keys + "}]" }
	for text, want := range map[string]string{
		`permissions.default_mode = "yes"`:                        "one of ask, allow",
		`permissions.defaultMode = "deny"`:                        "did you mean permissions.default_mode",
		`permission.default_mode = "deny"`:                        "did you mean permissions",
		`default_mode = "deny"`:                                   "did you mean permissions.default_mode",
		`permissions.disallowed_tools = ["Bash"]`:                 "[[permissions.rules]]",
		"[security]\nmcp_server_denylist = ['a']":                 "unsafe",
		strings.Repeat("a=1\n", 20_000):                           "limit of 10000 keys",
		"a = 1\na = 2":                                            "not valid TOML",
		"\n\nkey = hunter2":                                       "settings.toml:3",
		rule(`tool = "Bash"`):                                     "rules[0].action is required",
		rule(`tool = "Bsh", action = "deny"`):                     "did you mean Bash",
		rule(`tool = "Bash(rm *)", action = "deny"`):              "did you mean Bash",
		rule(`tool = "Write", action = "deny"`):                   "did you mean FileWrite",
		rule(`tool = "Bash", action = "allow", command = "ls"`):   "in its place",
		rule(`tool = "Bash", action = "allow", pattern = ""`):     "empty pattern",
		rule(`tool = "*", action = "deny", pattern = "a\u00a0b"`): "no-break",
		`mcp_servers.a.url = "https://mcp.example.com"`:           "on this machine",
		`mcp_servers.a.url = "http://localhost.example.com"`:      "on this machine",
		`mcp_servers.a.url = "http://127.0.0.1@example.com"`:      "must not hold a user",
		`mcp_servers.a.url = "http://0.0.0.0"`:                    "on this machine",
		`mcp_servers.a.args = []`:                                 "either a command or a url",
		`mcp_servers.a = {command = "x", enabled = false}`:        "remove it",
		`mcp_servers.a = {command = "x", env.A_KEY = "hunter2"}`:  "env.A_KEY must name",
	} {
		_, _, err := ParseSettings("shop", []byte(text))
		require.ErrorAs(t, err, new(*Error), text)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(settingsHeader + "[[permissions.rules]]\ntool = '*'\naction = 'deny'\n")
	f.Add("mcp_servers.a = {command = 'x', env.B = '$C', args = [1, 1979-05-27, nan]}")
	f.Fuzz(func(t *testing.T, text string) {
		settings, _, err := ParseSettings(".", []byte(text))
		if err != nil {
			require.ErrorAs(t, err, new(*Error))
			return
		}
		for _, rule := range settings.Permissions.Rules {
			require.Contains(t, []Action{Allow, Ask, Deny}, rule.Action)
			require.NotEmpty(t, rule.Tool)
		}
	})
}
