// Package plain keeps text from outside (titles, logs, model output) as text,
// wherever it is shown.
package plain

import (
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

// Line is Text on one line of at most limit bytes.
func Line(s string, limit int) string {
	return Clip(strings.Join(strings.Fields(Text(s)), " "), limit)
}

// Clip cuts s to at most limit bytes, between characters, and marks the cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:max(limit-len(ellipsis), 0)], "") + ellipsis
}

// Tail is Clip for text whose end matters most, such as a test log.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return ellipsis + strings.ToValidUTF8(s[len(s)-max(limit-len(ellipsis), 0):], "")
}

// reference matches the start of a mention, an issue reference or a link.
var reference = regexp.MustCompile(`(?i)@\w|#\d|\bgh-\d|://\w`)

// Inert breaks mentions, issue references and links with a zero-width space, so
// that a forge or a chat neither notifies anyone nor closes an issue.
func Inert(s string) string {
	return reference.ReplaceAllStringFunc(Text(s), func(m string) string {
		return m[:len(m)-1] + "\u200b" + m[len(m)-1:]
	})
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#!$]")

// Markdown makes s one inert line that Markdown renders literally.
func Markdown(s string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(Inert(s)), " "), `\$0`)
}

// Fenced puts s in an inert Markdown code block that it cannot close.
func Fenced(s string) string {
	fence := "```"
	for strings.Contains(s, fence) {
		fence += "`"
	}
	return fence + "text\n" + strings.TrimRight(Inert(s), "\n") + "\n" + fence
}
