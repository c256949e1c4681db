package hosted

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/forge"
)

const (
	maxNames   = 20
	maxName    = 120
	maxLogs    = 4
	maxLogText = 8 << 10
)

// GapTooMany is the Gap of a commit whose checks pass the cap on pages.
const GapTooMany = "The commit has too many checks to read them all."

// Result is how one check stands.
type Result int

// The results of a check.
const (
	Running Result = iota
	Failed
	Passed
	Skipped
)

// Check is one job or commit status.
type Check struct {
	Name      string
	Result    Result
	App       int64  // that reported it; 0 if unknown
	Job       int64  // that has its log, if any
	Summary   string // what it says of itself
	Cancelled bool
}

// CI is all that is known of CI on a commit.
type CI struct {
	Checks []Check
	Gap    string // why there may be more checks than these
	Hint   string // what to do when there are none
}

// Requirement is a check that the branch's rules demand.
type Requirement interface {
	fmt.Stringer
	Matches(Check) bool
}

// Unmet names the required checks that have not ended well.
func Unmet[R Requirement](s CI, required []R) []string {
	var names []string
	for _, want := range required {
		if !slices.ContainsFunc(s.Checks, func(c Check) bool { return want.Matches(c) && (c.Result == Passed || c.Result == Skipped) }) {
			names = append(names, want.String())
		}
	}
	return shortList(names)
}

// Sum is green only when something passed, and nothing failed, runs, is unmet or is out of sight.
func (s CI) Sum(unmet []string) forge.Checks {
	sum := forge.Checks{Failed: s.names(Failed)}
	for _, c := range s.Checks {
		if c.Cancelled {
			sum.Cancelled = append(sum.Cancelled, c.Name)
		}
	}
	sum.Cancelled = shortList(sum.Cancelled)
	switch waiting := s.names(Running); {
	case len(sum.Failed) > 0:
		sum.Verdict, sum.Detail = forge.Red, "Failed: "+strings.Join(sum.Failed, ", ")+"."
	case len(waiting) > 0:
		sum.Verdict, sum.Detail = forge.Pending, "Still running: "+strings.Join(waiting, ", ")+"."
		sum.Required = slices.ContainsFunc(waiting, func(name string) bool { return slices.Contains(unmet, name) })
	case s.Gap != "":
		sum.Verdict, sum.Detail = forge.Unknown, s.Gap
	case len(unmet) > 0:
		sum.Verdict, sum.Detail, sum.Missing = forge.Pending, "Required, and not reported yet: "+strings.Join(unmet, ", ")+".", true
	case len(s.Checks) == 0:
		sum.Verdict, sum.Detail = forge.Unknown, "No check has appeared."
	case len(s.names(Passed)) == 0:
		sum.Verdict, sum.Detail = forge.Unknown, "Every check was skipped or neutral, so nothing was tested."
	default:
		sum.Verdict, sum.Detail = forge.Green, fmt.Sprintf("All checks passed (%d).", len(s.Checks))
	}
	if len(s.Checks) == 0 && s.Gap == "" && s.Hint != "" {
		sum.Detail += " " + s.Hint
	}
	return sum
}

func (s CI) names(r Result) []string {
	var names []string
	for _, c := range s.Checks {
		if c.Result == r {
			names = append(names, c.Name)
		}
	}
	return shortList(names)
}

// shortList makes names from outside fit for a sentence and for workflow history.
func shortList(names []string) []string {
	for i, name := range names {
		names[i] = plain.Line(name, maxName)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), maxNames)]
}

// FailureLog joins the ends of the logs of the first few checks that failed.
func (s CI) FailureLog(logOf func(Check) (string, error)) (string, error) {
	failures := slices.DeleteFunc(slices.Clone(s.Checks), func(c Check) bool { return c.Result != Failed })
	// In a matrix, one failure cancels the rest, and only it has the cause.
	slices.SortStableFunc(failures, func(a, b Check) int { return a.rank() - b.rank() })
	var out strings.Builder
	for _, failure := range failures[:min(len(failures), maxLogs)] {
		text, err := logOf(failure)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "--- %s ---\n%s\n", plain.Line(failure.Name, maxName), plain.Tail(plain.Text(strings.TrimSpace(text)), maxLogText))
	}
	if more := len(failures) - maxLogs; more > 0 {
		fmt.Fprintf(&out, "--- and %d more ---\n", more)
	}
	return out.String(), nil
}

func (c Check) rank() int {
	if c.Cancelled {
		return 1
	}
	return 0
}
