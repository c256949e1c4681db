package secrets

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// span is a secret's place in a text, in bytes.
type span struct{ start, end int }

// cover puts a mask over each span. Overlapping spans share one, so that no end
// of either is left. Line breaks stay, so that line numbers hold.
func cover(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			out.WriteString(text[done:s.start] + Mask)
		}
		if s.end > done {
			out.WriteString(strings.Repeat("\n", strings.Count(text[max(done, s.start):s.end], "\n")))
			done = s.end
		}
	}
	return out.String() + text[done:]
}

// suffixBytes is also the length of the shortest value that a set can find.
const suffixBytes = 6

// set finds many values in one pass over a text.
type set struct{ forms index[string] }

func newSet() set { return set{newIndex[string](suffixBytes)} }

// add takes in a value as it is, quoted, and encoded.
func (s set) add(value string) {
	for _, form := range formsOf(value) {
		if len(form) >= suffixBytes && !slices.Contains(s.forms.bySuffix[s.forms.suffixOf(form)], form) {
			s.forms.add(form, form)
		}
	}
}

func (s set) size() int { return len(s.forms.bySuffix) }

func (s set) find(text string) (spans []span) {
	for end, form := range s.forms.candidates(text) {
		if strings.HasSuffix(text[:end], form) {
			spans = append(spans, span{end - len(form), end})
		}
	}
	return spans
}

func formsOf(value string) []string {
	quoted := strconv.Quote(value)
	forms := []string{value, quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value), hex.EncodeToString([]byte(value))}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)))
		// Inside longer text, as in a Basic header, the encoding depends on
		// where the value starts. Whole groups of three bytes do not.
		for skip := range min(3, len(value)) {
			if rest := value[skip:]; len(rest) >= minLength {
				forms = append(forms, encoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
			}
		}
	}
	// A private key may be shown in part, or with something before each line.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= 4*minLength && !strings.HasPrefix(line, "-----") {
			forms = append(forms, line)
		}
	}
	return forms
}
