package github

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

const errorMark = "##[error]"

// FailureLog implements forge.CI. A check without a log gives its own summary.
func (c *Client) FailureLog(ctx context.Context, commit string) (string, error) {
	seen, err := c.readCI(ctx, commit, ownEvent)
	if err == nil && seen.Sum(nil).Verdict != forge.Red { // on a pull request, any run may be what failed
		seen, err = c.readCI(ctx, commit, anyEvent)
	}
	if err != nil {
		return "", err
	}
	return seen.FailureLog(func(failure hosted.Check) (string, error) { return c.logOf(ctx, failure) })
}

func (c *Client) logOf(ctx context.Context, failure hosted.Check) (string, error) {
	if failure.Job == 0 {
		return failure.Summary, nil
	}
	log := hosted.NewLog()
	_, err := c.call(ctx, http.MethodGet, c.path("actions/jobs", strconv.FormatInt(failure.Job, 10), "logs"), nil, log)
	if _, large := errors.AsType[*http.MaxBytesError](err); large || hidden(err) {
		return failure.Summary + "\nThe log has expired, is too large, or needs " + readRuns.Needs + ".", nil
	}
	return upToLastError(log.Text()), classify(err, readRuns)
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
