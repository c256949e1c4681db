package hosted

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
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

const (
	minLimitWait = time.Minute
	maxMessage   = 400
)

// Purpose is what a request was for, and what the forge asks of whoever makes it.
type Purpose struct{ Action, Needs string }

// Service sorts one forge's errors.
type Service struct {
	Name string
	// RefusalOf finds the forge's answer in an error of its client library.
	RefusalOf func(error) (Refusal, bool)
}

// Classify sorts the error of a request into fault.Wait, fault.Final, or
// anything else, which is worth a quick retry.
func (s Service) Classify(err error, p Purpose) error {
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
		return fault.Finalf("cannot %s: %s's reply is over %d MiB", p.Action, s.Name, large.Limit>>20)
	}
	if r, ok := s.RefusalOf(err); ok {
		return s.fault(r, p)
	}
	if cause := outage(err); cause != nil {
		return fault.Waitf(0, "cannot reach %s to %s: %s", s.Name, p.Action, plain.Line(cause.Error(), maxMessage))
	}
	return fmt.Errorf("cannot %s: %w", p.Action, err)
}

func (s Service) fault(r Refusal, p Purpose) error {
	switch {
	case r.Limited:
		after := max(r.After, minLimitWait)
		return fault.Waitf(after, "%s's rate limit is reached; waiting %s to %s", s.Name, after.Round(time.Second), p.Action)
	case r.Status >= http.StatusInternalServerError, r.Status == http.StatusRequestTimeout:
		return fault.Waitf(r.After, "cannot %s now: %s answers %d (%s)", p.Action, s.Name, r.Status, r.Message)
	case r.Status == http.StatusUnauthorized:
		return fault.Finalf("cannot %s: %s does not accept the credentials (401 %s). Renew them; this needs %s", p.Action, s.Name, r.Message, p.Needs)
	case r.Status == http.StatusForbidden, r.Status == http.StatusNotFound:
		return fault.Finalf("cannot %s: %s answers %d (%s). This needs %s", p.Action, s.Name, r.Status, r.Message, p.Needs)
	}
	return fault.Finalf("cannot %s: %s answers %d (%s)", p.Action, s.Name, r.Status, r.Message)
}

// Refused returns the forge's answer if it has one of the statuses and is no rate limit.
func (s Service) Refused(err error, statuses ...int) (Refusal, bool) {
	r, ok := s.RefusalOf(err)
	return r, ok && !r.Limited && slices.Contains(statuses, r.Status)
}

// Hidden reports whether something is not there, or not for this token.
func (s Service) Hidden(err error) bool {
	_, ok := s.Refused(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
	return ok
}

// outage returns what kept the forge's answer from us, or nil if err is of another kind.
func outage(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err // without the URL, since that of a log is signed
	}
	_, network := errors.AsType[net.Error](err)
	_, portal := errors.AsType[*json.SyntaxError](err) // a network's login page, answering in the forge's place
	if network || portal || errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return nil
}

// Refusal is an error that the forge answered.
type Refusal struct {
	Status  int
	Message string
	Limited bool // it is a rate limit
	After   time.Duration
}

// NewRefusal makes a reply's message fit to be shown.
func NewRefusal(status int, resp *http.Response, message string) Refusal {
	if resp.Request != nil { // a proxy may quote the request
		if _, secret, ok := strings.Cut(resp.Request.Header.Get("Authorization"), " "); ok && secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	return Refusal{
		Status: status, Message: plain.Line(cmp.Or(message, http.StatusText(status)), maxMessage),
		Limited: status == http.StatusTooManyRequests, After: fault.RetryAfter(resp.Header),
	}
}

// Says reports whether the message holds one of the lower-case phrases.
func (r Refusal) Says(phrases ...string) bool {
	message := strings.ToLower(r.Message)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(message, p) })
}
