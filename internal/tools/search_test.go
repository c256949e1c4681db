package tools

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSearch(t *testing.T) {
	f := newFixture(t, map[string]string{
		"a.go": "one\r\nadd(1)\r\n", "sub/b.go": "one\n", "sub/c.py": "one\n", "hidden.go": "one\n", "blob": "one\x00",
		"node_modules/x/d.js": "one\n", "target/CACHEDIR.TAG": "one\n",
	})
	f.Readable = func(name string) bool { return name != "hidden.go" }
	for _, c := range []struct {
		tool string
		args args
		want string
	}{
		{grep, args{"pattern": "^one$"}, "a.go:1:one\nsub/b.go:1:one\nsub/c.py:1:one"},
		{grep, args{"pattern": "(?i)ONE", "glob": "*.py"}, "sub/c.py:1:one"},
		{grep, args{"pattern": "one", "path": "sub", "glob": "*.go"}, "sub/b.go:1:one"},
		{grep, args{"pattern": "one", "path": "node_modules"}, "node_modules/x/d.js:1:one"},
		{grep, args{"pattern": "one", "path": "hidden.go"}, "No matches."},
		{grep, args{"pattern": "one", "path": "gone"}, "Error: gone does not exist; Glob lists the files that do"},
		{glob, args{"pattern": "*.go"}, "a.go\nsub/b.go"},
		{glob, args{"pattern": "./sub/*.{go,py}"}, "sub/b.go\nsub/c.py"},
		{glob, args{"pattern": f.path("sub/*.py")}, "sub/c.py"},
		{glob, args{"pattern": "node_modules/**"}, "node_modules/x/d.js"},
		{glob, args{"pattern": "../*"}, "No matches."},
	} {
		assert.Equal(t, c.want, f.run(c.tool, c.args), c.args)
	}
	assert.Contains(t, f.run(grep, args{"pattern": "add("}), "a.go:2:add(1)")
	assert.Contains(t, f.run(glob, args{"pattern": "[a"}), "malformed")
}

func TestRead(t *testing.T) {
	f := newFixture(t, map[string]string{"f": "a\r\nb\r\nc", "empty": "", "blank": "\n", "blob": "\x00", "dir/x": "", "huge": ""})
	require.NoError(t, os.Truncate(f.path("huge"), maxFileBytes+1))
	assert.Equal(t, "a\nb\nc\n", f.run(fileRead, args{"file_path": "f"}))
	assert.Equal(t, "b\n[lines 2-2 of 3; read on with offset 3]", f.run(fileRead, args{"file_path": "f", "offset": "2", "limit": 1}))
	assert.Contains(t, f.run(fileRead, args{"file_path": "f", "offset": 4}), "past the end")
	for name, want := range map[string]string{"empty": "empty", "blank": "no output", "blob": "binary", "dir": "folder", "huge": "too large"} {
		assert.Contains(t, f.run(fileRead, args{"file_path": name}), want)
	}
}

func TestResultsAreBoundedAndCutNoSecretInHalf(t *testing.T) {
	const secret = "marked-secret-value"
	f := newFixture(t, map[string]string{
		"many": strings.Repeat("line\n", 5000),
		"wide": strings.Repeat("x", maxMatchBytes-12) + secret + strings.Repeat("x", 1<<20),
	})
	f.Redact = strings.NewReplacer(secret, "***").Replace
	assert.Contains(t, f.run(grep, args{"pattern": "line"}), "stopped here")
	assert.Contains(t, f.run(fileRead, args{"file_path": "many"}), "read on with offset 2001")
	assert.NotContains(t, f.run(grep, args{"pattern": "x"}), "marked")
	assert.NotContains(t, f.run(fileRead, args{"file_path": "wide"}), "marked")
}
