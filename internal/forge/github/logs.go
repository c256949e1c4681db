package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

const (
	maxLogs    = 4
	maxLogText = 8 << 10
	logWindow  = 1 << 20
	errorMark  = "##[error]"
)

var logNoise = regexp.MustCompile(`(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z |\r$`)

// FailureLog implements forge.Hosted. A check without a log gives its own summary.
func (c *client) FailureLog(ctx context.Context, commit string) (string, error) {
	seen, err := c.readCI(ctx, commit)
	if err != nil {
		return "", err
	}
	failures := slices.DeleteFunc(seen.checks, func(c check) bool { return c.result != failed })
	// In a matrix, one failure cancels the rest, and only it has the cause.
	slices.SortStableFunc(failures, func(a, b check) int { return a.rank() - b.rank() })
	var out strings.Builder
	for _, failure := range failures[:min(len(failures), maxLogs)] {
		text, err := c.logOf(ctx, failure)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "--- %s ---\n%s\n", plain.Line(failure.name, maxName), plain.Tail(plain.Text(strings.TrimSpace(text)), maxLogText))
	}
	if more := len(failures) - maxLogs; more > 0 {
		fmt.Fprintf(&out, "--- and %d more ---\n", more)
	}
	return out.String(), nil
}

func (c check) rank() int {
	if c.cancelled {
		return 1
	}
	return 0
}

func (c *client) logOf(ctx context.Context, failure check) (string, error) {
	if failure.job == 0 {
		return failure.summary, nil
	}
	log := plain.HeadTailBuffer{Tail: logWindow}
	_, err := c.call(ctx, http.MethodGet, c.path("actions/jobs", itoa(failure.job), "logs"), nil, &log)
	if _, large := errors.AsType[*http.MaxBytesError](err); large || hidden(err) {
		return failure.summary + "\nThe log has expired, is too large, or needs " + readRuns.needs + ".", nil
	}
	_, end := log.Parts()
	return upToLastError(logNoise.ReplaceAllString(plain.StripANSI(string(end)), "")), classify(err, readRuns)
}

// upToLastError drops the clean-up steps that follow a failure.
func upToLastError(log string) string {
	at := strings.LastIndex(log, errorMark)
	if at < 0 {
		return log
	}
	line, _, _ := strings.Cut(log[at:], "\n")
	return log[:at] + line
}
