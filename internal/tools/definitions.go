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

// builtIn is sent with every model call, so each word is paid for many times.
var builtIn = []llm.Tool{
	{
		Name:        fileRead,
		Description: "Read a file, in pages. Each line starts with its number and a tab, which are not in the file. offset and limit count lines.",
		Schema:      schema(fileRead, `"file_path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}`),
	},
	{
		Name:        grep,
		Description: "Search files with a regular expression, under path and matching glob if given. context adds lines around each match.",
		Schema:      schema(grep, `"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"context":{"type":"integer"}`),
	},
	{
		Name:        glob,
		Description: "List the files that match, such as src/**/*.py.",
		Schema:      schema(glob, `"pattern":{"type":"string"}`),
	},
	{
		Name:        fileEdit,
		Description: "Replace old_string, which must match exactly, and once unless replace_all.",
		Schema: schema(fileEdit, `"file_path":{"type":"string"},`+
			`"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}`),
	},
	{
		Name:        fileWrite,
		Description: "Create a file, or replace all of it.",
		Schema:      schema(fileWrite, `"file_path":{"type":"string"},"content":{"type":"string"}`),
	},
	{
		Name:        bash,
		Description: "Run a command in a new sandboxed shell at the root. Only files under the root outlast it. timeout is in seconds. What tests write is dropped unless keep. Avoid rm -rf and git reset --hard, which wait for a person.",
		Schema:      schema(bash, `"command":{"type":"string"},"timeout":{"type":"integer"},"keep":{"type":"boolean"}`),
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
