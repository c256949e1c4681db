package state

import (
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/plain"
)

// Report is what one run of a skill found. It replaces the domain's last one:
// an alert or a finding that it no longer names has cleared.
type Report struct {
	Summary  string           `json:"summary,omitempty"` // one line for the card
	Alerts   []Alert          `json:"alerts,omitempty"`
	Findings []Finding        `json:"actions,omitempty"`
	Events   []string         `json:"events,omitempty"`
	Lens     []Lesson         `json:"lens,omitempty"`
	Fields   contracts.Fields `json:"fields,omitempty"`
	Commit   string           `json:"commit,omitempty"` // the commit that was looked at, if any
	Tests    *Tests           `json:"tests,omitempty"`
	// Verdict is on Commit, and only check-tests gives one. Cause says why it is
	// unknown, what fails if it is red, or what a green one does not prove.
	Verdict Verdict `json:"verdict,omitempty"`
	Cause   string  `json:"cause,omitempty"`
	// Search names the search that must judge a failure, until when the report says nothing else.
	Search   string    `json:"search,omitempty"`
	Breakage *Breakage `json:"breakage,omitempty"` // of a red Commit
	Flaky    []Flake   `json:"flaky,omitempty"`
	Updates  *Updates  `json:"updates,omitempty"` // only update-deps gives them
	// Pending is a head whose CI is still running. Commit is then the newest that has finished, if any has.
	Pending string `json:"pending,omitempty"`
	// Standing holds the fingerprints (for built-in skills, the sources) of causes that last, but are not put forward.
	Standing []string `json:"standing,omitempty"`
	// Quota, if set, lets only the first so many findings into the queue. Those that have had their answer do not count.
	Quota int `json:"quota,omitempty"`
	// Partial marks a run that could not tell, such as tests that timed out: it clears no finding.
	Partial bool `json:"partial,omitempty"`
}

// Severity is how much an alert matters.
type Severity string

// The severities.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Alert is something wrong. Two with the same severity, type and subject are
// the same alert, however their details are worded.
type Alert struct {
	Severity Severity `json:"severity"`
	Type     string   `json:"type"`
	Subject  string   `json:"subject,omitempty"` // an endpoint, or a digest of the failing tests
	Detail   string   `json:"detail"`
}

// AlertTestsRed is the type of the alert for a default branch whose tests fail.
const AlertTestsRed = "tests_failing"

// AlertSlow is the type of the alert for an endpoint that answered late.
const AlertSlow = "endpoint_slow"

// AlertTestsUnknown is the type of the alert for a run that could not judge the default branch.
const AlertTestsUnknown = "test_setup"

// AlertTestsGone is the type of the alert for failing tests that were skipped or removed, and not mended.
const AlertTestsGone = "tests_gone"

// Finding is work that a skill suggests. The queue turns it into an Action.
type Finding struct {
	Title      string  `json:"title"`
	Detail     string  `json:"detail,omitempty"` // the evidence
	Reach      float64 `json:"reach"`
	Impact     float64 `json:"impact"`
	Confidence float64 `json:"confidence"`
	Effort     float64 `json:"effort"`
	Origin
}

// Origin says where work came from, and so how far to trust it. Only built-in
// skills may fill it in.
type Origin struct {
	Source     string     `json:"source,omitempty"` // a stable key: "issue:12", or "tests:" and a digest
	Issue      int        `json:"issue,omitempty"`
	MendsTests bool       `json:"mends_tests,omitempty"` // it is the fix for a red default branch
	Held       bool       `json:"held,omitempty"`        // not to be worked on until a person approves it
	Approved   bool       `json:"approved,omitempty"`    // a person asked for it
	Outsider   bool       `json:"outsider,omitempty"`    // its author cannot write to the repository
	Update     UpdateKind `json:"update,omitempty"`      // it starts from an update of a dependency
	// Reverts is the commit that it undoes, with no model. OffMain marks one that only a merged branch had as its head.
	Reverts string `json:"reverts,omitempty"`
	OffMain bool   `json:"off_main,omitempty"`
	Undoes  string `json:"undoes,omitempty"` // the change of ours whose revert a person has asked for
	Pins    bool   `json:"pins,omitempty"`   // it holds back the releases that broke the tests
}

// NeedsNoModel reports whether dev-cycle makes the work's patch by itself.
func (o Origin) NeedsNoModel() bool { return o.Reverts != "" || o.Pins }

// Tests is the count of one test run.
type Tests struct {
	Green    bool     `json:"green"`
	Counted  bool     `json:"counted"` // false when only the exit status is known
	Passed   int      `json:"passed"`
	Failed   int      `json:"failed"`
	Skipped  int      `json:"skipped"`
	Coverage *float64 `json:"coverage_pct,omitempty"`
	// FailedChecks counts those of check_commands, which are in no other count.
	FailedChecks int `json:"failed_checks,omitempty"`
}

// ChecksNote follows the counts where a check has failed, which they do not show.
func (t Tests) ChecksNote() string {
	if t.FailedChecks == 0 {
		return ""
	}
	return "; " + plain.Count(t.FailedChecks, "check") + " failed"
}

// Lesson is a skill's proposal for its domain's lens.
type Lesson struct {
	Kind      LessonKind `json:"kind"`
	Item      string     `json:"item"`
	Value     float64    `json:"value,omitempty"`
	Confirmed bool       `json:"confirmed"` // false disconfirms an item that the lens has
}

// LessonKind names a list of the lens.
type LessonKind string

// The lists of a lens.
const (
	Focus     LessonKind = "focus_items"
	Threshold LessonKind = "learned_thresholds"
	Signal    LessonKind = "discovered_signals"
)

// LessonKinds is all of them.
var LessonKinds = []LessonKind{Focus, Threshold, Signal}
