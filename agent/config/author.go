package config

// Author says who writes a change. LLM names the model for every kind.
type Author struct {
	Kind    string  `json:"kind" oneof:"builtin,claude,codex,opencode,command"`
	Command string  `json:"command"`
	Silence Seconds `json:"silence_seconds" range:"0.001,604800"` // after which an outside agent is stopped
}

// The values of Author.Kind.
const (
	AuthorBuiltin  = "builtin"
	AuthorClaude   = "claude"
	AuthorCodex    = "codex"
	AuthorOpencode = "opencode"
	AuthorCommand  = "command"
)

// Outside reports whether another program writes changes.
func (a Author) Outside() bool { return a.Kind != AuthorBuiltin && a.Kind != "" }

// onlyAPI has the agents that speak one format, which is then the default of llm.api.
var onlyAPI = map[string]string{AuthorClaude: APIMessages, AuthorCodex: APIResponses}

func (a Author) check(v *validator) {
	switch {
	case a.Kind == AuthorCommand && a.Command == "":
		v.fault("author.command", "is required when author.kind is command")
	case a.Kind != AuthorCommand && a.Command != "":
		v.fault("author.command", `would not run: set author.kind to "command", or remove this key`)
	}
}
