package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
		dir := project(t, usualName, before)
		require.NoError(t, Set(dir, "safety.max_open_prs", 2), before)
		assert.Equal(t, after, read(t, Path(dir)))
	}
}

func TestSetWritesNothingThatWouldNotLoad(t *testing.T) {
	const before = `{"test_command": "make"}`
	dir := project(t, usualName, before)
	assert.ErrorAs(t, Set(dir, "progressive_complexity.current_level", 4), new(*Error))
	assert.ErrorAs(t, Set(dir, "test_command.x", 1), new(*Error))
	assert.Equal(t, before, read(t, Path(dir)))
}

func TestSetKeepsLinkAndMode(t *testing.T) {
	dir := project(t, "real.json", `{}`)
	require.NoError(t, os.Symlink("real.json", Path(dir)))
	require.NoError(t, Set(dir, "test_command", "a && b"))
	assert.Contains(t, read(t, filepath.Join(dir, "real.json")), "a && b")
	info, err := os.Stat(Path(dir))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestCreate(t *testing.T) {
	dir := project(t, "README", "")
	assert.False(t, Exists(dir))
	path, err := Create(dir, Initial{TestCommand: "make test", SetupCommand: "make deps", ForgeKind: ForgeGitHub, Repo: "a/b", Unattended: true})
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, usualName), path)
	written := read(t, path)
	assert.True(t, json.Valid([]byte(written)))

	want := Default()
	want.Project.Name, want.TestCommand, want.SetupCommand = "shop", "make test", "make deps"
	want.Forge.Kind, want.Forge.Repo, want.Saturation.AutoHalt = ForgeGitHub, "a/b", false
	want.Forge.Token = "$GITHUB_TOKEN"
	want.HealthEndpoints = []Endpoint{}
	assert.Equal(t, want, mustLoad(t, written))

	again, err := Create(dir, Initial{Name: "other"})
	require.NoError(t, err)
	assert.Equal(t, path, again)
	assert.Equal(t, written, read(t, path))
}

func TestApplicationsConfigIsLeftAlone(t *testing.T) {
	const theirs = `{"port": 80}`
	for _, write := range []func(dir string) error{
		func(dir string) error { return Set(dir, "test_command", "make") },
		func(dir string) error { _, err := Create(dir, Initial{TestCommand: "make"}); return err },
	} {
		dir := project(t, usualName, theirs)
		require.NoError(t, write(dir))
		assert.Equal(t, theirs, read(t, filepath.Join(dir, usualName)))
		cfg, notices, err := Load(dir)
		require.NoError(t, err)
		assert.Empty(t, notices)
		assert.Equal(t, "make", cfg.TestCommand)
	}
}
