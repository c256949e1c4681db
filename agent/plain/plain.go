// Package plain keeps text from outside (titles, logs, model output) as text,
// wherever it is shown.
package plain

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Text makes s safe for a terminal: valid UTF-8, with newlines and tabs but no
// other control or direction-changing character.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n', r == '\t':
			return r
		case r == '\r':
			return -1
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, s)
}

var returns = strings.NewReplacer("\r\n", "\n", "\r", "␍")

// Code is Text that shows a lone carriage return, at which Python and JavaScript end a comment.
func Code(s string) string { return Text(returns.Replace(s)) }

// Line is Text on one line of at most limit bytes.
func Line(s string, limit int) string {
	return Clip(strings.Join(strings.Fields(Text(s)), " "), limit)
}

// JSONLine is Line for text that is kept as JSON, where one byte can take six:
// the limit counts the bytes as they are written there.
func JSONLine(s string, limit int) string {
	s = Line(s, limit)
	size, fits := 0, 0
	for at, r := range s {
		if size <= limit-len(ellipsis) {
			fits = at
		}
		switch r {
		case '<', '>', '&':
			size += len(`\u003c`)
		case '"', '\\':
			size += len(`\"`)
		default:
			size += utf8.RuneLen(r)
		}
	}
	if size <= limit {
		return s
	}
	return s[:fits] + mark(limit)
}

// mark is what shows a cut, if the limit has room for it.
func mark(limit int) string {
	if limit < len(ellipsis) {
		return ""
	}
	return ellipsis
}

// Clip cuts s to at most limit bytes, between characters, and marks the cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:max(limit-len(ellipsis), 0)], "") + mark(limit)
}

// Tail is Clip for text whose end matters most, such as a test log.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return mark(limit) + strings.ToValidUTF8(s[len(s)-max(limit-len(ellipsis), 0):], "")
}

// BothEnds is Clip for text that may have its cause first or last. It cuts out the middle.
func BothEnds(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return Clip(s, limit/2) + "\n" + Tail(s, limit/2-1)
}

// List joins as many items as fit in about limit bytes, and counts the rest.
func List(items []string, limit int) string {
	var text string
	for i, item := range items {
		switch {
		case i == 0:
			text = Clip(item, limit-15)
		case len(text)+len(item)+17 > limit:
			return fmt.Sprintf("%s and %d more", text, len(items)-i)
		default:
			text += ", " + item
		}
	}
	return text
}

// reference matches the start of a mention, an issue reference or a link. On Gitea and GitLab, !1 is a pull request.
var reference = regexp.MustCompile(`(?i)@\w|[#!]\d|\bgh-\d|://\w|\bwww\.\w`)

// BreakLinks breaks mentions, issue references and links with a zero-width space, so
// that a forge or a chat neither notifies anyone nor closes an issue.
func BreakLinks(s string) string {
	// Twice, since one reference can end in the first letter of the next: @gh-1.
	return reference.ReplaceAllStringFunc(reference.ReplaceAllStringFunc(Text(s), breakLast), breakLast)
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#!$]")

// Markdown makes s one line that Markdown renders literally, with its links broken.
func Markdown(s string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(BreakLinks(s)), " "), `\$0`)
}

// Fenced puts s, with its links broken, in a Markdown code block that it cannot close.
func Fenced(s string) string {
	s = BreakLinks(s)
	longest := 2
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + strings.TrimRight(s, "\n") + "\n" + fence
}

// Count gives a number with its noun, which takes an s unless there is one.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
