package tools

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/permissions"
)

type args = map[string]any

var defaultModel = config.LLM{ContextTokens: 32768, MaxOutputTokens: 4096}

type fixture struct {
	Runner
	t *testing.T
}

func newFixture(t *testing.T, files map[string]string) *fixture {
	base := t.TempDir()
	f := &fixture{Runner{Dir: filepath.Join(base, "checkout"), OutputDir: filepath.Join(base, "output")}, t}
	f.Room, f.Timeout = Room(defaultModel, 0, 1), time.Minute
	f.Redact, f.Readable = strings.Clone, func(string) bool { return true }
	require.NoError(t, os.Mkdir(f.Dir, 0o755))
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
		require.NoError(t, os.WriteFile(f.path(name), []byte(content), 0o644))
	}
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.Dir, name) }

func (f *fixture) link(name, target string) { require.NoError(f.t, os.Symlink(target, f.path(name))) }

func (f *fixture) content(name string) string {
	data, err := os.ReadFile(f.path(name))
	require.NoError(f.t, err)
	return string(data)
}

func callOf(tool string, a args) llm.Call {
	data, _ := json.Marshal(a)
	return llm.Call{ID: "1", Name: tool, Arguments: data}
}

func (f *fixture) run(tool string, a args) string {
	f.t.Helper()
	text, err := f.Run(f.t.Context(), callOf(tool, a), "call-1")
	require.NoError(f.t, err)
	require.NotEmpty(f.t, strings.TrimSpace(text))
	require.True(f.t, utf8.ValidString(text))
	require.LessOrEqual(f.t, len(text), f.Room)
	return text
}

func TestDefinitionsAgreeWithWhatIsRequired(t *testing.T) {
	var names []string
	for _, tool := range Definitions() {
		var schema struct{ Required []string }
		require.NoError(t, json.Unmarshal(tool.Schema, &schema))
		assert.Equal(t, required[tool.Name], schema.Required)
		names = append(names, tool.Name)
	}
	assert.Equal(t, []string{"FileRead", "Grep", "Glob", "FileEdit", "FileWrite", "Bash"}, names)
}

func TestDescribe(t *testing.T) {
	for want, call := range map[Request]llm.Call{
		{"Bash", "ls\npwd", true, "Bash ls ⏎ pwd", "ls\npwd"}:     callOf("Bash", args{"command": "ls\npwd"}),
		{"FileRead", "b.go", false, "FileRead b.go", "b.go"}:      callOf("FileRead", args{"file_path": "./a/../b.go", "invented": 1}),
		{"Grep", ".", false, "Grep x in .", "x in ."}:             callOf("Grep", args{"pattern": "x"}),
		{"mcp__a__b", "{}", true, "mcp__a__b {}", "{}"}:           callOf("mcp__a__b", args{}),
		{"FileEdit", "a", true, "FileEdit a", "a, once:\n-x\n+y"}: callOf("FileEdit", args{"file_path": "a", "old_string": "x", "new_string": "y"}),
	} {
		got, err := Describe(call)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestBadCallsAreTextForTheModel(t *testing.T) {
	f := newFixture(t, nil)
	for want, call := range map[string]llm.Call{
		"no tool named":              callOf("Delete", args{}),
		"command is missing":         callOf("Bash", args{}),
		"content is missing":         callOf("FileWrite", args{"file_path": "a"}),
		"new_string is missing":      callOf("FileEdit", args{"file_path": "a", "old_string": "x"}),
		"file_path must be a string": callOf("FileRead", args{"file_path": 3}),
		"whole numbers":              callOf("FileRead", args{"file_path": "a", "limit": "all"}),
		"NUL":                        callOf("FileRead", args{"file_path": "a\x00"}),
		"cut off":                    {Name: "FileWrite", Arguments: []byte(`{"file_path":"a","content":""}`), Invalid: "cut off"},
	} {
		_, err := Describe(call)
		require.ErrorContains(t, err, want)
		text, err := f.Run(t.Context(), call, "k")
		require.NoError(t, err)
		assert.Contains(t, text, want)
	}
	assert.NoFileExists(t, f.path("a"))
}

func TestALinkDodgesNoRule(t *testing.T) {
	f := newFixture(t, map[string]string{"locked/a": "", "open/a": ""})
	f.link("door", "locked")
	f.link("locked/out", "../open/a")
	f.link("new", "locked/new")
	p := config.Permissions{DefaultMode: config.ModeAllow, Rules: []config.Rule{{Tool: "*", Pattern: "locked/*", Action: config.Deny}}}
	for name, resolved := range map[string]string{"door/a": "locked/a", "new": "locked/new", f.path("door/a"): "locked/a", "locked/out": "open/a"} {
		r, err := Describe(callOf("FileWrite", args{"file_path": name, "content": ""}))
		require.NoError(t, err)
		assert.Equal(t, resolved, f.Resolve(r).Input)
		assert.Equal(t, permissions.Deny, f.Check(p, r).Action, name)
	}
	assert.Equal(t, permissions.Allow, f.Check(p, Request{Tool: "FileWrite", Input: f.path("open/a")}).Action)
}

func TestCancellationIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f := newFixture(t, nil)
	_, err := f.Run(ctx, callOf("FileWrite", args{"file_path": "a", "content": ""}), "k")
	require.ErrorIs(t, err, context.Canceled)
	assert.NoFileExists(t, f.path("a"))
}
