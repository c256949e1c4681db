package state

import (
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// Release is a package that a fresh setup installs in another version than the last green run had.
type Release struct {
	Installer string `json:"installer"` // pip, uv, npm or cargo
	Dir       string `json:"dir"`       // of the project that installs it
	Name      string `json:"name"`
	From      string `json:"from"`
	To        string `json:"to,omitempty"` // not known if setup has failed
}

func (r Release) String() string {
	if r.To == "" {
		return fmt.Sprintf("a release of %s after %s", r.Name, r.From)
	}
	return fmt.Sprintf("%s %s to %s", r.Name, r.From, r.To)
}

// ReleaseBlame says which releases broke some tests, with no commit at fault.
type ReleaseBlame struct {
	Kind     BlameKind `json:"kind"`
	Releases []Release `json:"releases"` // the first few
	Count    int       `json:"count"`    // of them all. The tests need each held back, or in a range some of them
	Tests    []string  `json:"tests"`
	Why      string    `json:"why"` // the proof, or why there is no more
}

// String names the releases.
func (b ReleaseBlame) String() string {
	const most = 3
	var names []string
	for _, r := range b.Releases[:min(len(b.Releases), most)] {
		names = append(names, r.String())
	}
	if more := b.Count - len(names); more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	if b.Kind == Range && b.Count > 1 {
		return fmt.Sprintf("one of %d releases (%s)", b.Count, strings.Join(names, ", "))
	}
	return strings.Join(names, " and ")
}

// Claim says what they broke, as in "dep 1.0 to 2.0 broke test_a".
func (b ReleaseBlame) Claim() string {
	verb := "broke"
	if b.Kind != Culprit {
		verb = "probably broke"
	}
	return fmt.Sprintf("%s %s %s", b, verb, plain.List(b.Tests, 120))
}
