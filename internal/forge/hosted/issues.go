package hosted

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// TaskLabel is how a maintainer asks for work.
	TaskLabel = "ooda"
	// BranchPrefix starts the name of each branch of ours.
	BranchPrefix = "auto/"
)

var closing = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:https?://[^/\s]+/)?([\w.-]+/[\w.-]+)?(?:#|/issues/)(\d+)\b`)

// Closes returns the issues of repo that a pull request's text says it closes.
func Closes(repo, text string) []int {
	var numbers []int
	for _, m := range closing.FindAllStringSubmatch(text, -1) {
		if number, err := strconv.Atoi(m[2]); err == nil && (m[1] == "" || strings.EqualFold(m[1], repo)) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Event is something that was done to an issue or a pull request.
type Event struct {
	At      time.Time
	Actor   string // "" for a bot
	Label   string // that it added, if any
	Renamed bool
}

// RequestedAt returns when a maintainer put TaskLabel on the title as it is now, or else the zero time.
// Issue templates, triagers and bots can label too. The events are oldest first.
func RequestedAt(events []Event, mayWrite MayWrite) (time.Time, error) {
	for _, event := range slices.Backward(events) {
		labelled := strings.EqualFold(event.Label, TaskLabel)
		if !labelled && !event.Renamed {
			continue
		}
		if may, err := mayWrite(event.Actor); err != nil || !may {
			return time.Time{}, err
		}
		if labelled {
			return event.At, nil
		}
	}
	return time.Time{}, nil
}
