package operator

import (
	"fmt"

	"github.com/ooda/ooda/agent/state"
)

var levelNames = []string{"Just watching", "Watching + testing", "Full observation", "Autonomous"}

// LevelName gives a level with its title.
func LevelName(level int) string { return fmt.Sprintf("level %d (%s)", level, levelNames[level]) }

// SpendLine sets today's spend against the daily limit.
func SpendLine(status state.Status) string {
	line := fmt.Sprintf("%s of %s today", status.Booked(), status.DailyLimit)
	if status.DailyLimit == 0 {
		line = fmt.Sprintf("%s today, with no daily limit", status.Booked())
	}
	if status.Reserved > 0 {
		line += fmt.Sprintf("; %s more is reserved", status.Reserved)
	}
	return line
}

// TestsLine sums up a run of the tests and the checks.
func TestsLine(t state.Tests) string {
	switch {
	case t.Counted && t.Skipped > 0:
		return fmt.Sprintf("%d passed, %d failed, %d skipped", t.Passed, t.Failed, t.Skipped) + t.ChecksNote()
	case t.Counted:
		return fmt.Sprintf("%d passed, %d failed", t.Passed, t.Failed) + t.ChecksNote()
	case t.Green:
		return "green, by the exit status alone"
	}
	return "red" + t.ChecksNote()
}
