package config

// Settings is .agent/settings.toml: what the model's tools may do.
type Settings struct {
	Permissions Permissions          `json:"permissions"`
	MCPServers  map[string]MCPServer `json:"mcp_servers" keys:"server"`
}

// Permissions decides each tool call: by the rules that match it, or else by the mode.
type Permissions struct {
	DefaultMode Mode   `json:"default_mode" oneof:"ask,allow,deny,plan,accept_edits,auto"`
	Unanswered  string `json:"unanswered" oneof:"wait,deny"`
	// SandboxedShell allows the shell commands that no rule restricts, while the sandbox lets nothing out.
	SandboxedShell bool   `json:"sandboxed_shell"`
	Rules          []Rule `json:"rules"`
}

// Mode decides a tool call that no rule matches.
type Mode string

// The modes.
const (
	ModeAsk         Mode = "ask"
	ModeAllow       Mode = "allow"
	ModeDeny        Mode = "deny"
	ModePlan        Mode = "plan"
	ModeAcceptEdits Mode = "accept_edits"
	ModeAuto        Mode = "auto"
)

// The values of Permissions.Unanswered.
const (
	UnansweredWait = "wait"
	UnansweredDeny = "deny"
)

// Rule answers the calls of Tool ("*" for any) whose input matches Pattern. An
// empty Pattern matches every call.
type Rule struct {
	Tool    string `json:"tool" toml:"tool" need:"yes" is:"tool"`
	Pattern string `json:"pattern" toml:"pattern,omitempty" is:"visible"`
	Action  Action `json:"action" toml:"action" need:"yes" oneof:"allow,ask,deny"`
}

// Action is a rule's answer.
type Action string

// The answers.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// MCPServer is a source of more tools: a command, or a URL on loopback.
type MCPServer struct {
	Command string            `json:"command"`
	Args    []string          `json:"args" is:"scalar"`
	Env     map[string]string `json:"env" keys:"variable" is:"scalar"` // each value is plain text, or a "$NAME" reference
	URL     string            `json:"url" is:"loopback"`
}

// defaultSettings returns the settings of a project with no file.
func defaultSettings() Settings {
	return Settings{Permissions: Permissions{DefaultMode: ModeAsk, Unanswered: UnansweredWait}}
}
