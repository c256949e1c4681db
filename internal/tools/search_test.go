package tools

import (
	"fmt"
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
	assert.Equal(t, "1\ta\n2\tb\n3\tc\n", f.run(fileRead, args{"file_path": "f"}))
	assert.Equal(t, "2\tb\n[lines 2-2 of 3; read on with offset 3]", f.run(fileRead, args{"file_path": "f", "offset": "2", "limit": 1}))
	assert.Contains(t, f.run(fileRead, args{"file_path": "f", "offset": 4}), "past the end")
	for name, want := range map[string]string{"empty": "empty", "blank": "1\t\n", "blob": "binary", "dir": "folder", "huge": "too large"} {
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
	assert.Contains(t, f.run(fileRead, args{"file_path": "many"}), "read on with offset")
	assert.NotContains(t, f.run(grep, args{"pattern": "x"}), "marked")
	assert.NotContains(t, f.run(fileRead, args{"file_path": "wide"}), "marked")
}

func TestGrepShowsContextAsGrepDoes(t *testing.T) {
	f := newFixture(t, map[string]string{"a": "x\nb\nx\nd\ne\nf\nx\n", "b": "a\nx\n"})
	assert.Equal(t, "a:1:x\na-2-b\na:3:x\na-4-d\n--\na-6-f\na:7:x\n--\nb-1-a\nb:2:x", f.run(grep, args{"pattern": "x", "context": 1}))
}

func TestPagesFitTheirRoomAndLoseNoLine(t *testing.T) {
	var file, want strings.Builder
	for n := 1; n <= 5000; n++ {
		fmt.Fprintf(&file, "total += price(%d) # é\n", n)
		fmt.Fprintf(&want, "%d\ttotal += price(%d) # é\n", n, n)
	}
	f := newFixture(t, map[string]string{"f": file.String()})
	for _, f.Room = range []int{minRoom, Room(defaultModel, 0, 1), maxRoom} {
		var seen string
		for offset := "1"; offset != ""; {
			lines, footer, _ := strings.Cut(f.run(fileRead, args{"file_path": "f", "offset": offset}), "[lines ")
			_, offset, _ = strings.Cut(strings.TrimSuffix(footer, "]"), "read on with offset ")
			seen += lines
		}
		assert.True(t, want.String() == seen, f.Room)
	}
}

func TestTheCallsOfATurnShareItsRoom(t *testing.T) {
	whole, used := Room(defaultModel, 0, 1), 0
	for left := 3; left > 0; left-- {
		used += Room(defaultModel, used, left)
	}
	assert.Equal(t, whole, used)
	assert.Equal(t, whole-100, Room(defaultModel, 100, 1), "a short result leaves its share to the next")
}
