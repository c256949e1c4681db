package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/state"
)

const (
	// baselineLife is how long a probe of the endpoints may stand for their health before a merge.
	baselineLife = time.Minute
	// watchWindow is how late a probe may be and still tie what it finds to a merge.
	watchWindow = 2 * time.Minute
)

// StaleBaseline reports whether a merge could be blamed for what has broken since the probe,
// as during a crash or an outage of the forge. With no endpoints, probed is zero.
func StaleBaseline(probed, now time.Time) bool {
	return !probed.IsZero() && now.Sub(probed) > baselineLife
}

// WatchDoubt returns why a probe made now cannot tie what it finds to a merge, or "".
// wait is how long the service is given to take the merge in.
func WatchDoubt(c *state.Change, wait time.Duration, now time.Time) string {
	if c.ProbedAt.IsZero() {
		return "it is not known when the endpoints were last probed before it"
	}
	if gap := c.MergedAt.Sub(c.ProbedAt); gap > watchWindow {
		return fmt.Sprintf("the endpoints went unwatched for %s around the merge", FormatDuration(gap))
	}
	// The probe was due at the earliest time at which the merge, or the deploy, can have ended.
	due := c.ProbedAt
	switch {
	case !c.Deploy.SentAt.IsZero():
		due = cmp.Or(c.Deploy.RunningAt, c.Deploy.Since).Add(wait)
	case c.FirstProbePassed:
		due = c.Deploy.Since.Add(wait)
	}
	if late := now.Sub(due); late > watchWindow {
		return fmt.Sprintf("the probe after it came %s late", FormatDuration(late))
	}
	return ""
}

// Health is what a check after a merge has found.
type Health struct {
	Broken string `json:"broken,omitempty"`
	Doubt  string `json:"doubt,omitempty"` // why it proves nothing about the merge
}
