package github

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
)

var (
	signInAsApp  = hosted.Purpose{Action: "sign in as the App", Needs: "the right App ID, installation ID and private key, with the App installed on this repository"}
	readRepo     = hosted.Purpose{Action: "read the repository", Needs: "the right forge.repo, and the permission Metadata: read"}
	readContents = hosted.Purpose{Action: "read a branch", Needs: "that branch, and the permission Contents: read"}
	push         = hosted.Purpose{Action: "write to a branch", Needs: "the permission Contents: write"}
	readPulls    = hosted.Purpose{Action: "read pull requests", Needs: "the permission Pull requests: read"}
	writePulls   = hosted.Purpose{Action: "write to a pull request", Needs: "the permission Pull requests: write"}
	mergePulls   = hosted.Purpose{Action: "merge", Needs: "the permissions Contents: write and Pull requests: write"}
	readIssues   = hosted.Purpose{Action: "read issues", Needs: "the permission Issues: read"}
	readPeople   = hosted.Purpose{Action: "learn who may write", Needs: "write access to the repository, and the permission Metadata: read"}
	readChecks   = hosted.Purpose{Action: "read checks", Needs: "the permissions Checks: read and Commit statuses: read"}
	readRuns     = hosted.Purpose{Action: "read workflow runs", Needs: "the permission Actions: read"}
	deploy       = hosted.Purpose{Action: "run the deploy workflow", Needs: "a deploy_workflow on the default branch with the workflow_dispatch trigger, and the permission Actions: write"}
)

var service = hosted.Service{Name: "GitHub", RefusalOf: refusalOf}

var classify, refused, hidden = service.Classify, service.Refused, service.Hidden

// refusalOf finds GitHub's answer, in whichever type go-github put it.
func refusalOf(err error) (hosted.Refusal, bool) {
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
			r.After = max(r.After, time.Until(e.Rate.Reset.Time))
		}
		return r, true
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		r := newRefusal(http.StatusTooManyRequests, e.Response, e.Message)
		r.After = max(r.After, e.GetRetryAfter())
		return r, true
	}
	if e, ok := errors.AsType[*gh.TwoFactorAuthError](err); ok {
		return newRefusal(http.StatusUnauthorized, e.Response, e.Message), true
	}
	if e, ok := errors.AsType[*graphError](err); ok {
		return newRefusal(e.status(), e.response, e.Message), true
	}
	return hosted.Refusal{}, false
}

// newRefusal knows the other forms that GitHub's rate limits take.
func newRefusal(status int, resp *http.Response, message string) hosted.Refusal {
	r := hosted.NewRefusal(status, resp, strings.TrimSuffix(message, "; "))
	h := resp.Header
	if reset, err := strconv.ParseInt(h.Get("X-RateLimit-Reset"), 10, 64); r.After == 0 && err == nil && h.Get("X-RateLimit-Remaining") == "0" {
		r.After = max(time.Unix(reset, 0).Sub(fault.ServerTime(h)), 0) + time.Second // by GitHub's clock
	}
	r.Limited = r.Limited ||
		status == http.StatusForbidden && (r.After > 0 || r.Says("rate limit", "abuse detection")) ||
		status == http.StatusUnprocessableEntity && r.Says("submitted too quickly")
	return r
}
