package hosted

import (
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// MaxBody is the longest text that we post. GitHub takes 65,536 characters.
const MaxBody = 65000

// statusMarker opens our comment. The author does not tell, since the token may
// be a maintainer's own; and a reply that quotes us does not start with it.
const statusMarker = "<!-- ooda:status -->"

// StatusBody is the text of our one comment on a pull request.
func StatusBody(markdown string) string { return plain.Clip(statusMarker+"\n"+markdown, MaxBody) }

// IsStatus reports whether a comment reads like ours. Anyone can type one that does.
func IsStatus(body string) bool { return strings.HasPrefix(body, statusMarker) }

// SameText ignores what a forge does to a text when it is saved.
func SameText(a, b string) bool {
	normal := func(s string) string { return strings.TrimSpace(strings.ReplaceAll(s, "\r\n", "\n")) }
	return normal(a) == normal(b)
}
