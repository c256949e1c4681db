package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"syscall"
	"time"

	"github.com/ooda/ooda/internal/fault"
)

const (
	timeout  = 10 * time.Second
	maxReply = 16 << 10
	maxWait  = time.Hour
)

// client follows no redirect, which would hand the message to another host or
// turn the POST into a GET that seems to succeed.
var client = &http.Client{
	Timeout:       timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// noReplyError is the error for a target that may or may not have taken the message.
type noReplyError struct{ error }

func (s noReplyError) Unwrap() error { return s.error }

// endpoint is a target's address, and the words by which errors refer to it.
type endpoint struct {
	name string
	keys string // what to check when it refuses
	url  string
}

// post builds its errors from our own words alone, since both the library's
// errors and a server's reply can repeat the URL.
func (e endpoint) post(ctx context.Context, payload any) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return fmt.Errorf("encode the message for %s: %w", e.name, err)
	}
	return e.send(ctx, http.MethodPost, body)
}

func (e endpoint) send(ctx context.Context, method string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, e.url, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return fault.Finalf("the address of %s is not an http or https URL: check %s", e.name, e.keys)
	}
	request.Close = true // a kept connection that has died would swallow the next message
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "ooda")
	response, err := client.Do(request)
	if err != nil {
		return e.unreachable(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	return e.classify(response)
}

func (e endpoint) unreachable(ctx context.Context, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case untrusted:
		return fault.Finalf("the certificate of %s is not trusted: check %s", e.name, e.keys)
	case errors.Is(err, context.DeadlineExceeded):
		return noReplyError{fault.Waitf(0, "%s did not answer within %s", e.name, timeout)}
	case errors.Is(err, syscall.ECONNREFUSED):
		return fault.Waitf(0, "%s refused the connection", e.name)
	}
	return noReplyError{fault.Waitf(0, "%s cannot be reached, or hung up", e.name)}
}

// reply is what Discord and Telegram say beside a status.
type reply struct {
	Seconds    float64 `json:"retry_after"`
	Parameters struct {
		Seconds float64 `json:"retry_after"`
		NewChat int64   `json:"migrate_to_chat_id"`
	} `json:"parameters"`
}

// movedError is Telegram's answer that a group has become a supergroup, with another id.
type movedError struct {
	error
	chat int64
}

func (e movedError) Unwrap() error { return e.error }

func (e endpoint) classify(response *http.Response) error {
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	var said reply
	_ = json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&said) // whatever does not parse gives no advice
	seconds := max(fault.RetryAfter(response.Header).Seconds(), said.Seconds, said.Parameters.Seconds)
	after := time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
	refusal := fault.Finalf("%s refused the message (HTTP %d): check %s", e.name, status, e.keys)
	switch {
	case status == http.StatusTooManyRequests:
		return fault.Waitf(after, "%s limits how fast we may send", e.name)
	case status >= 500, status == http.StatusRequestTimeout:
		return fault.Waitf(after, "%s is down (HTTP %d)", e.name, status)
	case said.Parameters.NewChat != 0:
		return movedError{refusal, said.Parameters.NewChat}
	}
	return refusal
}
