package plain

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"mvdan.cc/sh/v3/syntax"
)

// Decode turns a file's content into text. A byte order mark picks the encoding and is dropped; without one, nothing changes.
func Decode[T string | []byte](content T) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(content)) // these decoders never fail
	return text
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// DecodeStrict is Decode for a file that a person edits. It refuses what is not text, and ends every line in "\n".
func DecodeStrict(content []byte) (string, error) {
	text := Decode(content)
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", errors.New("is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8")
	}
	return lineEnds.Replace(text), nil
}

// StripANSI removes colours and other terminal escape sequences.
func StripANSI(s string) string {
	var out strings.Builder
	for line := range strings.Lines(s) { // so that a sequence with no end cannot swallow the lines after it
		if text, ended := strings.CutSuffix(line, "\n"); strings.Contains(text, "\x1b") {
			if line = ansi.Strip(text); ended {
				line += "\n"
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

// ShellQuote returns s as one word for a POSIX shell.
func ShellQuote(s string) string {
	if quoted, err := syntax.Quote(s, syntax.LangPOSIX); err == nil {
		return quoted
	}
	// Quote refuses tabs and line breaks, since POSIX has no escape for them. Single quotes hold them as they are.
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
