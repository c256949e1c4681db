package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// fingerprint tells whether two pieces of work are the same: by source where
// there is one, else by the words of the title.
type fingerprint struct{ source, words string }

func printOf(source, title string) fingerprint {
	if source != "" {
		return fingerprint{source: source}
	}
	words := strings.FieldsFunc(strings.ToLower(plain.Line(title, titleBytes)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r)
	})
	slices.Sort(words)
	return fingerprint{words: strings.Join(slices.Compact(words), " ")}
}

func actionPrint(a state.Action) fingerprint   { return printOf(a.Source, a.Title) }
func findingPrint(f state.Finding) fingerprint { return printOf(f.Source, f.Title) }
func barPrint(b state.Bar) fingerprint         { return fingerprint{b.Source, b.Words} }

func (f fingerprint) matches(other fingerprint) bool {
	if f.source != "" || other.source != "" {
		return f.source == other.source
	}
	return alike(strings.Fields(f.words), strings.Fields(other.words))
}

func alike(mine, theirs []string) bool {
	shared := count(mine, func(word string) bool { return slices.Contains(theirs, word) })
	return 5*shared >= 4*(len(mine)+len(theirs)-shared) // Jaccard of 0.8, in integers
}

// Titles is a set of titles, no two of them near-identical.
type Titles [][]string

// Add puts a title in the set, and reports false if one like it is there.
func (t *Titles) Add(title string) bool {
	words := strings.Fields(printOf("", title).words)
	if slices.ContainsFunc(*t, func(known []string) bool { return alike(words, known) }) {
		return false
	}
	*t = append(*t, words)
	return true
}

// Evidence returns the detail with which a report backs an action.
func Evidence(saved state.Saved, a state.Action) string {
	for _, f := range slices.Concat(saved.Report.Findings, saved.Earlier) {
		if findingPrint(f).matches(actionPrint(a)) || f.MendsTests && a.MendsTests {
			return f.Detail
		}
	}
	return ""
}

// Digest returns a short stable name for some texts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:6])
}
