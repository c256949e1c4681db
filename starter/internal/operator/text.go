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
	if status.DailyLimit == 0 {
		return fmt.Sprintf("%s today, with no daily limit", status.SpentToday)
	}
	return fmt.Sprintf("%s of %s today", status.SpentToday, status.DailyLimit)
}
