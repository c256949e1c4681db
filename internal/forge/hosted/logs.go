package hosted

import (
	"regexp"

	"github.com/ooda/ooda/agent/plain"
)

const logWindow = 1 << 20

var logNoise = regexp.MustCompile(`(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z |\r$`)

// Log keeps the end of a job's log as it is written.
type Log struct{ plain.HeadTailBuffer }

// NewLog returns an empty Log.
func NewLog() *Log { return &Log{plain.HeadTailBuffer{Tail: logWindow}} }

// Text is that end, without colours and times.
func (l *Log) Text() string {
	_, end := l.Parts()
	return logNoise.ReplaceAllString(plain.StripANSI(string(end)), "")
}
