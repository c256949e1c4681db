package llm

import (
	"encoding/json"
	"regexp"
	"slices"
)

// A loop is a round of up to maxRound turns that comes again with the same
// calls and the same results.
const (
	maxRound    = 4
	warnRounds  = 3
	stuckRounds = 5
)

const loopWarning = "You are repeating the same calls and getting the same results. " +
	"Try another way, or give up and say what blocks you. If this goes on you will be stopped."

// loop is the repeat detector: the fingerprints of the latest turns, oldest first.
type loop struct {
	Trail []string `json:"trail,omitempty"`
}

// loopAfter returns the detector as it stands before the turn that follows s. A
// turn without calls ends any loop, and so does being told something new.
func loopAfter(s step, told string) loop {
	if len(s.results) == 0 || told != "" {
		return loop{}
	}
	trail := append(slices.Clone(s.record.Loop.Trail), fingerprint(s))
	return loop{Trail: trail[max(len(trail)-maxRound*stuckRounds, 0):]}
}

func (l loop) stuck() bool {
	for round := 1; round <= maxRound; round++ {
		if l.run(round) >= round*stuckRounds {
			return true
		}
	}
	return false
}

// warning is not empty on the one turn when a loop has come round often enough.
func (l loop) warning() string {
	for round := 1; round <= maxRound; round++ {
		if l.run(round) == round*warnRounds {
			return loopWarning
		}
	}
	return ""
}

// run is how many of the latest turns fit a round of that length.
func (l loop) run(round int) int {
	i := len(l.Trail) - 1
	for i >= round && l.Trail[i] == l.Trail[i-round] {
		i--
	}
	return min(len(l.Trail)-1-i+round, len(l.Trail))
}

// timing matches what differs between two runs of the same failing test.
var timing = regexp.MustCompile(`\b\d+(\.\d+)? ?(ns|µs|ms|s|seconds)\b|\b\d\d:\d\d:\d\d(\.\d+)?|duration_ms:? [\d.]+|\b0x[0-9a-f]{6,}`)

func fingerprint(s step) string {
	var parts []string
	for i, call := range s.record.Answer.Calls {
		var arguments object // encoding it sorts the keys
		_ = json.Unmarshal(call.Arguments, &arguments)
		parts = append(parts, call.Name, string(encode(arguments)), timing.ReplaceAllString(s.results[i], ""))
	}
	return digest(parts...)
}
