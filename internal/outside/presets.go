package outside

import "github.com/ooda/ooda/agent/config"

// preset is an author.command for a known agent, which is "$OODA_AGENT" in it. Each asks nothing, since
// the sandbox is the boundary; loads none of the repository's hooks and MCP servers; keeps its settings in a
// new folder, where setup cannot have planted any; and asks the provider to run no tool.
type preset struct {
	program string
	install string
	command string
	env     []string
	envFor  map[string]string // one more variable, by llm.api
	hidden  []string          // the repository's own settings, where no flag keeps it from loading them
}

var presets = map[string]preset{
	config.AuthorClaude: {
		program: "claude", install: "npm install -g @anthropic-ai/claude-code",
		command: `ANTHROPIC_DEFAULT_HAIKU_MODEL=$OODA_MODEL "$OODA_AGENT" --print --model "$OODA_MODEL" ${OODA_EFFORT:+--effort "$OODA_EFFORT"} ` +
			`--bare --setting-sources user --strict-mcp-config --no-session-persistence --permission-mode acceptEdits --allowedTools Bash`,
		env: []string{"CLAUDE_CONFIG_DIR=/tmp/claude", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
	},
	config.AuthorCodex: {
		program: "codex", install: "npm install -g @openai/codex",
		// Its own sandbox cannot nest in ours, and it makes no helper programs in a home below /tmp.
		command: `CODEX_HOME=$(mktemp -d "$HOME/codex.XXXXXX") "$OODA_AGENT" exec --model "$OODA_MODEL" ${OODA_EFFORT:+-c "model_reasoning_effort=$OODA_EFFORT"} ` +
			`--ephemeral --color never --ignore-rules --sandbox danger-full-access -c approval_policy=never ` +
			`-c "projects={\"$PWD\"={trust_level=\"untrusted\"}}" -c features.hooks=false -c features.plugins=false -c features.apps=false ` +
			`-c web_search=disabled -c analytics.enabled=false -c check_for_update_on_startup=false ` +
			`-c model_provider=ooda -c model_providers.ooda.name=ooda -c model_providers.ooda.env_key=OPENAI_API_KEY ` +
			`-c "model_providers.ooda.base_url=$OPENAI_BASE_URL" -`,
	},
	config.AuthorOpencode: {
		program: "opencode", install: "npm install -g opencode-ai",
		command: `"$OODA_AGENT" run --pure --title ooda`, // with no title, it pays for a call to make one
		env: []string{
			"XDG_CONFIG_HOME=/tmp/config", "XDG_DATA_HOME=/tmp/data", "XDG_STATE_HOME=/tmp/state",
			"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			`OPENCODE_CONFIG_CONTENT={"model": "ooda/model", "enabled_providers": ["ooda"], "share": "disabled", "snapshot": false,
				"permission": {"*": "allow", "webfetch": "deny", "websearch": "deny", "question": "deny"},
				"provider": {"ooda": {"npm": "{env:OODA_SDK}", "models": {"model": {"id": "{env:OODA_MODEL}"}},
					"options": {"baseURL": "{env:OPENAI_BASE_URL}", "apiKey": "{env:OPENAI_API_KEY}"}}}}`,
		},
		hidden: []string{".opencode", "opencode.json", "opencode.jsonc"}, // it runs their plugins even with --pure
		envFor: map[string]string{
			config.APIChat:      "OODA_SDK=@ai-sdk/openai-compatible",
			config.APIMessages:  "OODA_SDK=@ai-sdk/anthropic",
			config.APIResponses: "OODA_SDK=@ai-sdk/openai",
		},
	},
}
