package store

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
)

func TestSetChangesNothingElse(t *testing.T) {
	for before, after := range map[string]string{
		`{"safety":{"max_open_prs" :  1 /* few */}} // end`:               `{"safety":{"max_open_prs" :  2 /* few */}} // end`,
		"{\n\t\"safety\": {\n\t\t\"max_chain_depth\": 1 // why\n\t}\n}\n": "{\n\t\"safety\": {\n\t\t\"max_chain_depth\": 1, // why\n\t\t\"max_open_prs\": 2\n\t}\n}\n",
		"\ufeff{\r\n  \"mission\": \"é\",\r\n}\r\n":                       "{\r\n  \"mission\": \"é\",\r\n  \"safety\": {\"max_open_prs\": 2},\r\n}\r\n",
		`{"safety": null}`: `{"safety": {"max_open_prs": 2}}`,
		`{"mission": "m"}`: `{"mission": "m", "safety": {"max_open_prs": 2}}`,
		"{}\n":             "{\n  \"safety\": {\"max_open_prs\": 2}\n}\n",
	} {
		dir := project(t, config.FileName, before)
		require.NoError(t, SetConfig(dir, "safety.max_open_prs", 2), before)
		assert.Equal(t, after, read(t, ConfigPath(dir)))
	}
}

func TestSetWritesNothingThatWouldNotLoad(t *testing.T) {
	const before = `{"test_command": "make"}`
	dir := project(t, config.FileName, before)
	assert.ErrorAs(t, SetConfig(dir, "progressive_complexity.current_level", 4), new(*config.Error))
	assert.ErrorAs(t, SetConfig(dir, "test_command.x", 1), new(*config.Error))
	assert.Equal(t, before, read(t, ConfigPath(dir)))
}

func TestSetKeepsLinkAndMode(t *testing.T) {
	dir := project(t, "real.json", `{}`)
	require.NoError(t, os.Symlink("real.json", ConfigPath(dir)))
	require.NoError(t, SetConfig(dir, "test_command", "a && b"))
	assert.Contains(t, read(t, filepath.Join(dir, "real.json")), "a && b")
	info, err := os.Stat(ConfigPath(dir))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestCreate(t *testing.T) {
	dir := project(t, "README", "")
	assert.False(t, HasConfig(dir))
	path, err := CreateConfig(dir, config.Initial{TestCommand: "make test", SetupCommand: "make deps", ForgeKind: config.ForgeGitHub, Repo: "a/b", Unattended: true})
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, config.FileName), path)
	written := read(t, path)
	assert.True(t, json.Valid([]byte(written)))

	want := config.Default()
	want.Project.Name, want.TestCommand, want.SetupCommand = "shop", "make test", "make deps"
	want.Forge.Kind, want.Forge.Repo, want.Saturation.AutoHalt = config.ForgeGitHub, "a/b", false
	want.Forge.Token = "$GITHUB_TOKEN"
	want.HealthEndpoints = []config.Endpoint{}
	cfg, _, err := loadConfig(dir)
	require.NoError(t, err)
	want.OnRed, want.Notifications.Digest = config.OnRedFixThenRevert, config.DigestWeekly
	assert.Equal(t, want, cfg)

	again, err := CreateConfig(dir, config.Initial{Name: "other"})
	require.NoError(t, err)
	assert.Equal(t, path, again)
	assert.Equal(t, written, read(t, path))
}

func TestApplicationsConfigIsLeftAlone(t *testing.T) {
	const theirs = `{"port": 80}`
	for _, write := range []func(dir string) error{
		func(dir string) error { return SetConfig(dir, "test_command", "make") },
		func(dir string) error { _, err := CreateConfig(dir, config.Initial{TestCommand: "make"}); return err },
	} {
		dir := project(t, config.FileName, theirs)
		require.NoError(t, write(dir))
		assert.Equal(t, theirs, read(t, filepath.Join(dir, config.FileName)))
		cfg, notices, err := loadConfig(dir)
		require.NoError(t, err)
		assert.Empty(t, notices)
		assert.Equal(t, "make", cfg.TestCommand)
	}
}

// project makes a folder named shop that holds one file.
func project(t *testing.T, name, text string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "shop")
	require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	return dir
}

func TestReadTakesOnlySmallRegularFiles(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "large"), make([]byte, maxUserFileBytes+1), 0o600))
	for name, want := range map[string]string{".": "not a regular file", "pipe": "not a regular file", "large": "1 MiB"} {
		_, err := readUserFile(filepath.Join(dir, name))
		assert.ErrorContains(t, err, want)
	}
	_, err := readUserFile(filepath.Join(dir, "absent"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestWhoseConfigItIs(t *testing.T) {
	for text, want := range map[string]bool{
		`{}`:                       true,
		`{"llm": {"model": "m"}}`:  true,
		`{"safetty": {}}`:          true,
		`{"daily_limit_usd": 1}`:   true,
		`{"test_command": "cut of`: true,
		`{"a": 1, "b": 2, "cost": {"daily_limit_usd": 1}}`: true,
		`{"port": 80}`:                            false,
		`{"project": "x", "domains": ["a.b"]}`:    false,
		`{"llm": {"api_key": "k"}, "port": 8080}`: false,
		`[{"name": "x"}]`:                         false,
	} {
		dir := project(t, config.FileName, text)
		assert.Equal(t, want, HasConfig(dir), text)
		if !want {
			_, notices, err := loadConfig(dir)
			require.NoError(t, err)
			assert.Len(t, notices, 1)
		}
	}
}

func TestUnreadableFilesNeverGiveTheDefaults(t *testing.T) {
	var strangers strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&strangers, `"key%d": 1,`, i)
	}
	for want, text := range map[string]string{
		"is empty":          " \n",
		"not valid JSON":    `{"test_command": "a" "b": 1}`,
		"no-break":          "{\u00a0}",
		"lists and objects": strings.Repeat("[", 1<<20),
		"1 MiB":             strings.Repeat(" ", 1<<20) + "{}",
		"unknown keys":      `{"test_command": "a",` + strangers.String() + "}",
	} {
		_, _, err := loadConfig(project(t, config.FileName, text))
		assert.ErrorContains(t, err, want)
	}
	dir := t.TempDir()
	require.NoError(t, os.Symlink("gone", filepath.Join(dir, config.FileName)))
	_, _, err := loadConfig(dir)
	assert.ErrorAs(t, err, new(*config.Error))
}

func TestCreateSettings(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, CreateSettings(dir, []string{"go test*", ""}))
	require.NoError(t, CreateSettings(dir, []string{"make*"}))
	permissions := mustLoadSettings(t, dir).Permissions
	assert.Equal(t, config.ModeAsk, permissions.DefaultMode)
	assert.Subset(t, permissions.Rules, []config.Rule{{Tool: "FileEdit", Pattern: "*", Action: config.Allow}, {Tool: "FileWrite", Pattern: "*", Action: config.Allow}, {Tool: "Bash", Pattern: "go test*", Action: config.Allow}, {Tool: "Bash", Pattern: "git status*", Action: config.Allow}})
	assert.NotContains(t, permissions.Rules, config.Rule{Tool: "Bash", Pattern: "", Action: config.Allow})
	assert.NotContains(t, permissions.Rules, config.Rule{Tool: "Bash", Pattern: "make*", Action: config.Allow})
}

func TestAddRuleAppendsOnce(t *testing.T) {
	const before = "# mine\r\n[mcp_servers.a]\r\ncommand = 'x' # no line end"
	dir := project(t, config.SettingsFile, before)
	rule := config.Rule{Tool: "Bash", Pattern: "echo \"it's\"\n[permissions]\\", Action: config.Allow}
	require.NoError(t, AddRule(dir, rule))
	require.NoError(t, AddRule(dir, rule))
	assert.Equal(t, []config.Rule{rule}, mustLoadSettings(t, dir).Permissions.Rules)
	assert.Contains(t, read(t, config.SettingsPath(dir)), before+"\r\n")

	assert.ErrorContains(t, AddRule(dir, config.Rule{Tool: "Bash"}), "action is required")
	assert.ErrorContains(t, AddRule(project(t, config.SettingsFile, "permissions.rules = []"), rule), "written inline")
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			assert.NoError(t, AddRule(dir, config.Rule{Tool: "Bash", Pattern: fmt.Sprint("make ", i), Action: config.Allow}))
		})
	}
	writers.Wait()
	assert.Len(t, mustLoadSettings(t, dir).Permissions.Rules, 8)
}

func mustLoadSettings(t *testing.T, dir string) config.Settings {
	t.Helper()
	settings, notices, err := LoadSettings(dir)
	require.NoError(t, err)
	assert.Empty(t, notices)
	return settings
}

func loadConfig(dir string) (cfg config.Config, notices []string, err error) {
	name, data, err := ReadConfig(dir)
	if err != nil {
		return cfg, nil, err
	}
	if cfg, notices, err = config.Parse(ConfigFolder(dir), name, data); name == "" {
		notices = IgnoredConfigNotice(dir)
	}
	return cfg, notices, err
}
