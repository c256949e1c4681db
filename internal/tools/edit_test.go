package tools

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEdit(t *testing.T) {
	for name, c := range map[string]struct{ before, old, new, after string }{
		"plain":                    {"a\nb\n", "b", "c", "a\nc\n"},
		"deletion":                 {"a\nb\n", "a\n", "", "b\n"},
		"special characters":       {"f(a[0]).*\n", "a[0]).*", "$1)", "f($1)\n"},
		"CRLF":                     {"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		"CRLF from a line break":   {"a\r\nb\r\n", "\nb", "\nc", "a\r\nc\r\n"},
		"CRLF given for LF":        {"a\nb\n", "a\r\nb", "c\r\nd", "c\nd\n"},
		"mixed endings":            {"a\r\nb\nc\n", "c", "d", "a\r\nb\nd\n"},
		"no final newline":         {"a\nb", "b", "c", "a\nc"},
		"assumed final newline":    {"a\r\nb", "b\n", "c\n", "a\r\nc"},
		"final newline on purpose": {"a", "a", "a\n", "a\n"},
		"byte order mark, Latin-1": {"\ufeffa\xe9\n", "a", "b", "\ufeffb\xe9\n"},
	} {
		f := newFixture(t, map[string]string{"f": c.before})
		assert.Contains(t, f.run(fileEdit, args{"file_path": "f", "old_string": c.old, "new_string": c.new}), "Edited", name)
		assert.Equal(t, c.after, f.content("f"), name)
	}
}

func TestAFailedEditSaysWhy(t *testing.T) {
	const source = "package cart\n\nfunc Total(a, b int) int {\n\treturn a - b // the sum of both\n}\n"
	f := newFixture(t, map[string]string{"f": source})
	for old, want := range map[string]string{
		"    return a - b // the sum of both\n}": "white space differs at line 4; copy it exactly:\n\treturn a - b",
		"func Total(x, y int) int {":             "nearest match is at line 3; copy it exactly:\nfunc Total(a, b int) int {",
		"return a * b":                           "nearest match is at line 4",
		"qqqq zzzz":                              "Nothing in it is similar",
		"a, b":                                   "are the same",
		"int":                                    "2 times (at lines 3, 3)",
	} {
		assert.Contains(t, f.run(fileEdit, args{"file_path": "f", "old_string": old, "new_string": "a, b"}), want)
		assert.Equal(t, source, f.content("f"))
	}
	assert.Contains(t, f.run(fileEdit, args{"file_path": "g", "old_string": "a", "new_string": "b"}), "g does not exist")
}

func TestReplaceAll(t *testing.T) {
	f := newFixture(t, map[string]string{"f": "a a\na\n"})
	f.run(fileEdit, args{"file_path": "f", "old_string": "a", "new_string": "aa", "replace_all": "true"})
	assert.Equal(t, "aa aa\naa\n", f.content("f"))
}

func TestWritesKeepModeAndLineEndings(t *testing.T) {
	f := newFixture(t, map[string]string{"run.sh": "a\r\n"})
	require.NoError(t, os.Chmod(f.path("run.sh"), 0o775))
	f.run(fileWrite, args{"file_path": "run.sh", "content": "b\nc\n"})
	f.run(fileEdit, args{"file_path": "run.sh", "old_string": "c", "new_string": "d"})
	assert.Equal(t, "b\r\nd\r\n", f.content("run.sh"))
	info, err := os.Stat(f.path("run.sh"))
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o775), info.Mode())

	f.run(fileWrite, args{"file_path": "new/deep/empty", "content": ""})
	assert.Equal(t, "new/deep/empty\nrun.sh", f.run(glob, args{"pattern": "*"}), "no temporary file is left")
}
