package tools

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/secrets"
)

// pem is assembled here so that secret scanners do not take this file for a key.
func pem(body string) string {
	const kind = "RSA PRIVATE" + " KEY-----\n"
	return "-----BEGIN " + kind + body + "\n-----END " + kind
}

func TestFileToolsStayInBounds(t *testing.T) {
	files := map[string]string{
		"../outside": "marked", ".git/config": "marked", "sub/.GIT/config": "marked",
		".env": "marked", "sub/.env.production": "marked", "id_rsa": "marked",
	}
	f := newFixture(t, files)
	links := map[string]string{
		"up": "..", "out": "../outside", "abs": f.path("../outside"), "meta": ".git", "vars": ".env", "twice": "vars",
		"hook": ".git/hooks/pre-commit", "plant": "../planted", "loop": "loop",
	}
	for name, target := range links {
		f.link(name, target)
	}
	names := []string{"sub/../../outside", f.path("../outside"), f.path(".git/config"), "up/outside", "meta/config", "meta/hooks/x", ".Git/new"}
	for name := range files {
		names = append(names, name)
	}
	for name := range links {
		names = append(names, name)
	}
	for _, name := range names {
		for _, tool := range []string{fileRead, fileEdit, fileWrite, grep, glob} {
			text := f.run(tool, args{"file_path": name, "path": name, "pattern": ".*", "old_string": "mark", "new_string": "x", "content": "x"})
			assert.True(t, strings.HasPrefix(text, "Error:"), "%s %s: %s", tool, name, text)
			assert.NotContains(t, text, "marked")
		}
	}
	assert.Equal(t, "No matches.", f.run(grep, args{"pattern": "marked"}))
	assert.NotContains(t, f.run(glob, args{"pattern": "**"}), "config")
	for name, content := range files {
		assert.Equal(t, content, f.content(name))
	}
	assert.NoFileExists(t, f.path("../planted"))
	assert.NoDirExists(t, f.path(".git/hooks"))
}

func TestPathsInsideTheCheckoutWork(t *testing.T) {
	f := newFixture(t, map[string]string{"src/a": "text\n", ".env.example": "text\n", ".github/x": "text\n"})
	f.link("near", "src/a")
	f.link("far", f.path("src"))
	for _, name := range []string{f.path("src/a"), "src/../src/a", "near", "far/a", ".env.example", ".github/x"} {
		assert.Equal(t, "1\ttext\n", f.run(fileRead, args{"file_path": name}), name)
	}
	f.run(fileWrite, args{"file_path": "near", "content": "new"})
	assert.Equal(t, "new", f.content("src/a"), "a write goes through the link and leaves it in place")
}

func TestAWriteDoesNotReachThroughAHardLink(t *testing.T) {
	f := newFixture(t, map[string]string{".git/config": "old"})
	require.NoError(t, os.Link(f.path(".git/config"), f.path("twin")))
	f.run(fileWrite, args{"file_path": "twin", "content": "new"})
	assert.Equal(t, "old", f.content(".git/config"))
}

func TestPrivateKeysAreKnownByTheirContent(t *testing.T) {
	body := strings.Repeat("marked", 10)
	f := newFixture(t, map[string]string{"notes.txt": pem(body), "fixture.go": "const key = `" + pem(body) + "`\n"})
	f.Redact = secrets.New(nil).Redact
	assert.Contains(t, f.run(fileRead, args{"file_path": "notes.txt"}), "is a private key")
	assert.Contains(t, f.run(fileRead, args{"file_path": "fixture.go"}), "const key")
	assert.NotContains(t, f.run(fileRead, args{"file_path": "fixture.go", "offset": 2, "limit": 1}), "marked")
	assert.NotContains(t, f.run(fileEdit, args{"file_path": "fixture.go", "old_string": "[[ redacted ]]", "new_string": ""}), "marked")
	assert.Equal(t, "No matches.", f.run(grep, args{"pattern": "marked"}))
}

func TestANamedPipeBlocksNothing(t *testing.T) {
	f := newFixture(t, nil)
	require.NoError(t, syscall.Mkfifo(f.path("pipe"), 0o644))
	for _, name := range []string{"pipe", "pipe/below"} {
		for _, tool := range []string{fileRead, fileEdit, fileWrite} {
			assert.Contains(t, f.run(tool, args{"file_path": name, "old_string": "a", "new_string": "b", "content": "x"}), "Error:")
		}
	}
	assert.Equal(t, "No matches.", f.run(grep, args{"pattern": "x"}))
	assert.Equal(t, "No matches.", f.run(grep, args{"pattern": "x", "path": "pipe"}))
}
