package state

import (
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Search is the open question whether a failure on the default branch is real, and which commit brought it.
type Search struct {
	ID     string `json:"id"`
	Commit string `json:"commit"`
	Domain string `json:"domain"`
	Cycle  int    `json:"cycle,omitempty"` // that saw the failure; none for a recheck
	Trials int    `json:"trials"`
	Doing  string `json:"doing,omitempty"`
}

// SearchProgress is how far a search has come.
type SearchProgress struct {
	ID       string    `json:"id"`
	Trials   int       `json:"trials"`
	Doing    string    `json:"doing,omitempty"`
	Reported *Reported `json:"reported,omitempty"` // once the head is known to be red, and at the end
	Head     string    `json:"head,omitempty"`     // of the default branch, at the end
	Done     bool      `json:"done,omitempty"`
	Failure  string    `json:"failure,omitempty"` // why it ended with no report
	Outage   bool      `json:"outage,omitempty"`  // which is likely to pass by itself
}

// BlameKind is how much a search has proved.
type BlameKind string

// The kinds, from the most proof to the least.
const (
	Culprit BlameKind = "culprit"
	Suspect BlameKind = "suspect"
	Range   BlameKind = "range"
)

// Blame says where some tests broke.
type Blame struct {
	Kind    BlameKind `json:"kind"`
	Commits []string  `json:"commits"` // one, or the newest few of a range
	Count   int       `json:"count"`   // of all the commits in it
	Passes  string    `json:"passes"`  // the commit before them
	Subject string    `json:"subject,omitempty"`
	Author  string    `json:"author,omitempty"`
	IsMerge bool      `json:"is_merge,omitempty"`
	Merge   string    `json:"merged_by,omitempty"` // the merge whose branch holds it
	Tests   []string  `json:"tests"`
	Why     string    `json:"why"` // the proof, or why there is no more
}

// String names the commit or the range.
func (b Blame) String() string {
	if b.Kind == Range {
		return fmt.Sprintf("one of the %d commits in %.7s..%.7s", b.Count, b.Passes, b.Commits[0])
	}
	return fmt.Sprintf("%.7s \"%s\" by %s", b.Commits[0], b.Subject, b.Author)
}

// RevertCommand returns the git command that undoes a culprit or a suspect.
func (b Blame) RevertCommand() string {
	if b.IsMerge {
		return fmt.Sprintf("git revert -m 1 %.12s", b.Commits[0])
	}
	return fmt.Sprintf("git revert %.12s", b.Commits[0])
}

// Breakage is what is known of a red commit.
type Breakage struct {
	Tests     []string       `json:"tests"`               // the first few
	Assertion string         `json:"assertion,omitempty"` // of the first
	Blames    []Blame        `json:"blames,omitempty"`    // culprits first
	Releases  []ReleaseBlame `json:"releases,omitempty"`
	NoBlame   string         `json:"no_blame,omitempty"` // why a finished search names no commit
}

// Explained reports whether a commit or a release is named.
func (b Breakage) Explained() bool { return len(b.Blames)+len(b.Releases) > 0 }

// Incident is the time from a red default branch to a green one.
type Incident struct {
	Start  time.Time `json:"start"`
	End    time.Time `json:"end,omitzero"`
	Commit string    `json:"commit"` // the first that was seen to be red
	Breakage
	Remedy string      `json:"remedy,omitempty"`
	Cost   units.Money `json:"cost_usd"`
	Tries  int         `json:"tries,omitempty"` // remedies that have ended, merged or not
}

// Told is what the last message about an incident said, as digests.
type Told struct {
	Tests  string    `json:"tests,omitempty"`
	Blames string    `json:"blames,omitempty"`
	Due    time.Time `json:"due,omitzero"` // when the next message stops waiting for the search
}

// Flake is a test that has both passed and failed on one commit.
type Flake struct {
	Name       string    `json:"name"`
	Runs       int       `json:"runs"`
	Failures   int       `json:"failures"`
	LastFailed time.Time `json:"last_failed,omitzero"`
	Alone      bool      `json:"fails_alone,omitempty"` // it has failed with no other test beside it
}

// flakeLife is how long a test stays flaky after its last failure.
const flakeLife = 30 * 24 * time.Hour

// Expired reports whether the test has left the list.
func (f Flake) Expired(now time.Time) bool { return now.Sub(f.LastFailed) > flakeLife }
