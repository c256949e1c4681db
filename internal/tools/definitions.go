// Package tools holds the model's built-in tools: what they are called, what a
// call asks for, and running it in a checkout.
package tools

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/llm"
)

// The names of the built-in tools.
const (
	bash      = "Bash"
	fileEdit  = "FileEdit"
	fileRead  = "FileRead"
	fileWrite = "FileWrite"
	glob      = "Glob"
	grep      = "Grep"
)

// Definitions returns the built-in tools, always in one order so that providers' prompt caches hit.
func Definitions() []llm.Tool { return slices.Clone(builtIn) }

// Edits reports whether a tool is one of those that write a named file.
func Edits(tool string) bool { return tool == fileEdit || tool == fileWrite }

var builtIn = []llm.Tool{
	{
		Name:        fileRead,
		Description: "Read a text file. A long file comes in pages. Paths are relative to the repository's root.",
		Schema: schema(fileRead, `"file_path":{"type":"string"},`+
			`"offset":{"type":"integer","description":"First line, from 1"},`+
			`"limit":{"type":"integer","description":"Number of lines"}`),
	},
	{
		Name:        grep,
		Description: "Search the contents of files with a regular expression. Returns path:line:text.",
		Schema: schema(grep, `"pattern":{"type":"string"},`+
			`"path":{"type":"string","description":"File or folder to search; the root by default"},`+
			`"glob":{"type":"string","description":"Only files like this, such as *.go"}`),
	},
	{
		Name:        glob,
		Description: "List the files whose paths match a pattern such as src/**/*.py. A pattern without a slash matches at any depth.",
		Schema:      schema(glob, `"pattern":{"type":"string"}`),
	},
	{
		Name:        fileEdit,
		Description: "Replace old_string with new_string in a file. old_string must match exactly, and only once unless replace_all is true.",
		Schema: schema(fileEdit, `"file_path":{"type":"string"},`+
			`"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}`),
	},
	{
		Name:        fileWrite,
		Description: "Create a file, or replace all of it. Use FileEdit to change a part.",
		Schema:      schema(fileWrite, `"file_path":{"type":"string"},"content":{"type":"string"}`),
	},
	{
		Name: bash,
		Description: "Run a shell command in a sandbox. Each call starts in the repository's root and keeps no shell state. " +
			"Change files with FileEdit and FileWrite, not with redirects.",
		Schema: schema(bash, `"command":{"type":"string"}`),
	},
}

// required names the arguments that each tool cannot do without.
var required = map[string][]string{
	bash:      {"command"},
	fileEdit:  {"file_path", "old_string", "new_string"},
	fileRead:  {"file_path"},
	fileWrite: {"file_path", "content"},
	glob:      {"pattern"},
	grep:      {"pattern"},
}

func schema(tool, properties string) json.RawMessage {
	return json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":["` + strings.Join(required[tool], `","`) + `"]}`)
}
