package config

import (
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Ref is a credential as the config holds it: "$NAME", or empty for none. Only
// the worker looks the variable up.
type Ref string

// Name returns the name of the environment variable, or "" for an empty Ref.
func (r Ref) Name() string { return strings.TrimPrefix(string(r), "$") }

// Refs lists every credential that the config names, sorted, each once.
func (c Config) Refs() []Ref {
	refs := []Ref{
		c.Forge.Token, c.Forge.App.PrivateKey, c.LLM.APIKey,
		c.Notifications.Webhook.URL, c.Notifications.Telegram.BotToken, c.Notifications.HeartbeatURL,
	}
	if chat := c.Notifications.Telegram.ChatID; strings.HasPrefix(chat, "$") {
		refs = append(refs, Ref(chat))
	}
	for _, header := range c.LLM.Headers {
		refs = append(refs, header.refs()...)
	}
	slices.Sort(refs)
	return slices.DeleteFunc(slices.Compact(refs), func(r Ref) bool { return r == "" })
}

// Forge says where changes are proposed.
type Forge struct {
	Kind           string   `json:"kind" oneof:"local,git,github,gitea"`
	Repo           string   `json:"repo" is:"repo"` // owner/name
	Token          Ref      `json:"token" is:"ref"`
	BaseURL        string   `json:"base_url" is:"url"` // of Gitea or GitHub Enterprise
	App            App      `json:"app"`
	Reviewers      []string `json:"reviewers"`
	Poll           Seconds  `json:"poll_seconds" range:"0.001,86400"`
	ChecksSettle   Seconds  `json:"checks_settle_seconds" range:"0,86400"`
	ChecksDeadline Minutes  `json:"checks_deadline_minutes" range:"0.001,10080"`
	// AllowDirectPush lets the git forge, which shows no CI, merge with no person's approval.
	AllowDirectPush bool `json:"allow_direct_push"`
}

// The values of Forge.Kind.
const (
	ForgeLocal  = "local"
	ForgeGit    = "git"
	ForgeGitHub = "github"
	ForgeGitea  = "gitea"
)

// Hosted reports whether the forge has an API, and so issues, reviews and CI.
func (f Forge) Hosted() bool { return f.Kind == ForgeGitHub || f.Kind == ForgeGitea }

// App is a GitHub App's installation. Either every field is set or none.
type App struct {
	ID             int64 `json:"id" range:"0,1e15"`
	InstallationID int64 `json:"installation_id" range:"0,1e15"`
	PrivateKey     Ref   `json:"private_key" is:"ref"`
}

// LLM says which model writes changes. With no Model, there is none.
type LLM struct {
	BaseURL         string  `json:"base_url" is:"url"`
	APIKey          Ref     `json:"api_key" is:"ref"`
	Model           string  `json:"model"`
	API             string  `json:"api" oneof:"chat,responses,messages"`
	Price           *Price  `json:"price"` // nil is unknown, which is not free
	MaxOutputTokens int     `json:"max_output_tokens" range:"1,10000000"`
	ContextTokens   int     `json:"context_tokens" range:"1,100000000"`
	MaxTurns        int     `json:"max_turns" range:"1,10000"`
	Timeout         Seconds `json:"timeout_seconds" range:"0.001,86400"`
	TokenLimitField string  `json:"token_limit_field" oneof:"max_tokens,max_completion_tokens"` // empty: find out
	ReasoningEffort string  `json:"reasoning_effort"`

	// OutputStated is no key. It says that the config sets MaxOutputTokens, which then never grows.
	OutputStated bool

	Headers map[string]Header `json:"headers" keys:"header" is:"line"`
}

// The values of LLM.API.
const (
	APIChat      = "chat"
	APIResponses = "responses"
	APIMessages  = "messages"
)

// Price is the cost of a million tokens. Parse requires Input and Output.
// Unless stated, CachedInput is Input, and CacheWrite is 1.25 times that.
type Price struct {
	Input       units.Money `json:"input_per_mtok" need:"yes" range:"0,100000"`
	CachedInput units.Money `json:"cached_input_per_mtok" range:"0,100000"`
	CacheWrite  units.Money `json:"cache_write_per_mtok" range:"0,100000"`
	Output      units.Money `json:"output_per_mtok" need:"yes" range:"0,100000"`
}

// Sandbox widens what a confined command may reach.
type Sandbox struct {
	Mode         string   `json:"mode" oneof:"auto,partial,off"`
	ReadPaths    []string `json:"read_paths"`
	Env          []string `json:"env" is:"assignment"` // NAME passes the worker's variable on; NAME=value sets one
	Network      bool     `json:"network"`
	ForwardPorts []int    `json:"forward_ports" range:"1,65535"`
}

// The values of Sandbox.Mode.
const (
	SandboxAuto    = "auto"
	SandboxPartial = "partial"
	SandboxOff     = "off"
)

// Notifications says where messages go.
type Notifications struct {
	Webhook      Webhook  `json:"webhook"`
	Telegram     Telegram `json:"telegram"`
	HeartbeatURL Ref      `json:"heartbeat_url" is:"ref"` // fetched after each cycle
	Digest       string   `json:"digest" oneof:"off,daily,weekly"`
}

// The values of Notifications.Digest.
const (
	DigestOff    = "off"
	DigestDaily  = "daily"
	DigestWeekly = "weekly"
)

// DigestEvery returns the time between two digests, or 0 if there are none.
func (n Notifications) DigestEvery() time.Duration {
	return map[string]time.Duration{DigestDaily: 24 * time.Hour, DigestWeekly: 7 * 24 * time.Hour}[n.Digest]
}

// Webhook is a target that takes JSON, such as Slack or Discord. Its URL is a credential.
type Webhook struct {
	URL Ref `json:"url" is:"ref"`
}

// Telegram is a bot and the chat that it writes to.
type Telegram struct {
	Enabled  bool   `json:"enabled"`
	BotToken Ref    `json:"bot_token" is:"ref"`
	ChatID   string `json:"chat_id" is:"scalar"` // the id itself, or "$NAME"
	BaseURL  string `json:"base_url" is:"url"`
}

// Retention bounds the transcripts and outputs kept on disk.
type Retention struct {
	Days  int `json:"days" range:"1,36500"`
	MaxMB int `json:"max_mb" range:"1,10000000"`
}
