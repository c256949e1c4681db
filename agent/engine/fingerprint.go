package engine

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// fingerprint tells whether two pieces of work are the same. It is the source
// where there is one, and else byWords and a short hash of each word of the title.
type fingerprint string

const (
	byWords   = "~"
	hashBytes = 3
	// hashedWords bounds a fingerprint. The lowest hashes of a longer title are a fair sample of its words.
	hashedWords = 16
)

func fingerprintOf(source, title string) fingerprint {
	if source != "" {
		return fingerprint(source)
	}
	title = strings.ToLower(plain.JSONLine(title, TitleBytes))
	words := strings.FieldsFunc(title, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	if len(words) == 0 {
		words = []string{title}
	}
	for i, word := range words {
		sum := sha256.Sum256([]byte(word))
		words[i] = base64.RawURLEncoding.EncodeToString(sum[:hashBytes])[:hashBytes]
	}
	slices.Sort(words)
	words = slices.Compact(words)
	return fingerprint(byWords + strings.Join(words[:min(len(words), hashedWords)], ""))
}

func actionFingerprint(a state.Action) fingerprint     { return fingerprintOf(a.Source, a.Title) }
func findingFingerprint(f state.Finding) fingerprint   { return fingerprintOf(f.Source, f.Title) }
func barredFingerprint(b state.BarredWork) fingerprint { return fingerprint(b.Work) }

func (f fingerprint) matches(other fingerprint) bool {
	mine, ok := strings.CutPrefix(string(f), byWords)
	theirs, also := strings.CutPrefix(string(other), byWords)
	if !ok || !also {
		return f == other
	}
	shared, all := 0, (len(mine)+len(theirs))/hashBytes
	for len(mine) >= hashBytes && len(theirs) >= hashBytes {
		order := strings.Compare(mine[:hashBytes], theirs[:hashBytes])
		if order <= 0 {
			mine = mine[hashBytes:]
		}
		if order >= 0 {
			theirs = theirs[hashBytes:]
		}
		if order == 0 {
			shared++
		}
	}
	return 5*shared >= 4*(all-shared) // Jaccard of 0.8, in integers
}

// Titles is a set of titles, no two of them near-identical.
type Titles struct{ known []fingerprint }

// Add puts a title in the set, and reports false if one like it is there.
func (t *Titles) Add(title string) bool {
	fp := fingerprintOf("", title)
	if slices.ContainsFunc(t.known, fp.matches) {
		return false
	}
	t.known = append(t.known, fp)
	return true
}

// Evidence returns the detail with which a report backs an action.
func Evidence(saved state.SkillRun, a state.Action) string {
	for _, f := range slices.Concat(saved.Report.Findings, saved.Earlier) {
		if findingFingerprint(f).matches(actionFingerprint(a)) || f.MendsTests && a.MendsTests {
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
