package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

const (
	minLimitWait = time.Minute
	maxMessage   = 400
)

// purpose is what a request was for, and what GitHub asks of whoever makes it.
type purpose struct{ action, needs string }

var (
	signInAsApp  = purpose{"sign in as the App", "the right App ID, installation ID and private key, with the App installed on this repository"}
	readRepo     = purpose{"read the repository", "the right forge.repo, and the permission Metadata: read"}
	readContents = purpose{"read a branch", "that branch, and the permission Contents: read"}
	push         = purpose{"write to a branch", "the permission Contents: write"}
	readPulls    = purpose{"read pull requests", "the permission Pull requests: read"}
	writePulls   = purpose{"write to a pull request", "the permission Pull requests: write"}
	mergePulls   = purpose{"merge", "the permissions Contents: write and Pull requests: write"}
	readIssues   = purpose{"read issues", "the permission Issues: read"}
	readPeople   = purpose{"learn who may write", "write access to the repository, and the permission Metadata: read"}
	readChecks   = purpose{"read checks", "the permissions Checks: read and Commit statuses: read"}
	readRuns     = purpose{"read workflow runs", "the permission Actions: read"}
	deploy       = purpose{"run the deploy workflow", "a deploy_workflow on the default branch with the workflow_dispatch trigger, and the permission Actions: write"}
)

// classify sorts the error of a request into fault.Wait, fault.Final, or
// anything else, which is worth a quick retry.
func classify(err error, p purpose) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if wait, ok := errors.AsType[*fault.Wait](err); ok {
		return wait
	}
	if final, ok := errors.AsType[*fault.Final](err); ok {
		return final
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.Finalf("cannot %s: GitHub's reply is over %d MiB", p.action, large.Limit>>20)
	}
	if r, ok := refusalOf(err); ok {
		return r.fault(p)
	}
	if cause := outage(err); cause != nil {
		return fault.Waitf(0, "cannot reach GitHub to %s: %s", p.action, plain.Line(cause.Error(), maxMessage))
	}
	return fmt.Errorf("cannot %s: %w", p.action, err)
}

// outage returns what kept GitHub's answer from us, or nil if err is of another kind.
func outage(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err // without the URL, since that of a log is signed
	}
	_, network := errors.AsType[net.Error](err)
	_, portal := errors.AsType[*json.SyntaxError](err) // a network's login page, answering in GitHub's place
	if network || portal || errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return nil
}

// refusal is an error that GitHub answered, in whichever type go-github put it.
type refusal struct {
	status  int
	message string
	limited bool
	after   time.Duration
}

func refusalOf(err error) (refusal, bool) {
	if e, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		message := e.Message
		for _, detail := range e.Errors {
			message += "; " + detail.Message
		}
		return newRefusal(e.Response.StatusCode, e.Response, message), true
	}
	if e, ok := errors.AsType[*gh.RateLimitError](err); ok {
		r := newRefusal(http.StatusTooManyRequests, e.Response, e.Message)
		if len(e.Response.Header) == 0 { // go-github held the request back
			r.after = max(r.after, time.Until(e.Rate.Reset.Time))
		}
		return r, true
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		r := newRefusal(http.StatusTooManyRequests, e.Response, e.Message)
		r.after = max(r.after, e.GetRetryAfter())
		return r, true
	}
	if e, ok := errors.AsType[*gh.TwoFactorAuthError](err); ok {
		return newRefusal(http.StatusUnauthorized, e.Response, e.Message), true
	}
	if e, ok := errors.AsType[*graphError](err); ok {
		return newRefusal(e.status(), e.response, e.Message), true
	}
	return refusal{}, false
}

func newRefusal(status int, resp *http.Response, message string) refusal {
	if resp.Request != nil { // a proxy may quote the request
		if _, secret, ok := strings.Cut(resp.Request.Header.Get("Authorization"), " "); ok && secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	message = cmp.Or(message, http.StatusText(status))
	r := refusal{status: status, message: plain.Line(strings.TrimSuffix(message, "; "), maxMessage), after: delay(resp.Header)}
	r.limited = status == http.StatusTooManyRequests ||
		status == http.StatusForbidden && (r.after > 0 || r.says("rate limit", "abuse detection")) ||
		status == http.StatusUnprocessableEntity && r.says("submitted too quickly")
	if r.limited {
		r.after = max(r.after, minLimitWait)
	}
	return r
}

// delay is the wait that a reply asks for, by GitHub's clock where it can be.
func delay(h http.Header) time.Duration {
	after := fault.RetryAfter(h)
	if reset, err := strconv.ParseInt(h.Get("X-RateLimit-Reset"), 10, 64); after == 0 && err == nil && h.Get("X-RateLimit-Remaining") == "0" {
		return max(time.Unix(reset, 0).Sub(fault.ServerTime(h)), 0) + time.Second
	}
	return after
}

func (r refusal) fault(p purpose) error {
	switch {
	case r.limited:
		return fault.Waitf(r.after, "GitHub's rate limit is reached; waiting %s to %s", r.after.Round(time.Second), p.action)
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout:
		return fault.Waitf(r.after, "cannot %s now: GitHub answers %d (%s)", p.action, r.status, r.message)
	case r.status == http.StatusUnauthorized:
		return fault.Finalf("cannot %s: GitHub does not accept the credentials (401 %s). Renew them; this needs %s", p.action, r.message, p.needs)
	case r.status == http.StatusForbidden, r.status == http.StatusNotFound:
		return fault.Finalf("cannot %s: GitHub answers %d (%s). This needs %s", p.action, r.status, r.message, p.needs)
	}
	return fault.Finalf("cannot %s: GitHub answers %d (%s)", p.action, r.status, r.message)
}

// says reports whether the message holds one of the lower-case phrases.
func (r refusal) says(phrases ...string) bool {
	message := strings.ToLower(r.message)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(message, p) })
}

// refused returns GitHub's answer if it has one of the statuses and is no rate limit.
func refused(err error, statuses ...int) (refusal, bool) {
	r, ok := refusalOf(err)
	return r, ok && !r.limited && slices.Contains(statuses, r.status)
}

// hidden reports whether something is not there, or not for this token.
func hidden(err error) bool {
	_, ok := refused(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
	return ok
}
