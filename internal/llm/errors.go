package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

// afterTimeout is too long a wait for an activity's own retries. Each of those would take
// the whole timeout and book its worst case, and nobody would hear why until the last.
const afterTimeout = 10 * time.Second

// Refusals that a different request may mend. Each comes wrapped around
// the fault.Final that stands if none does.
var (
	errPromptTooLong = errors.New("prompt too long")
	errLimitField    = errors.New("wrong name for the output limit")
	errLimitTooHigh  = errors.New("output limit too high")
	errExtras        = errors.New("an optional field is not supported")
	errMalformedCall = errors.New("unreadable tool call")
)

type recoverableError struct {
	kind, final error
}

func (e *recoverableError) Error() string   { return e.final.Error() }
func (e *recoverableError) Unwrap() []error { return []error{e.kind, e.final} }

// Servers agree on no code for these, so their words are all there is.
var (
	noCredit      = regexp.MustCompile(`(?i)insufficient_quota|credit.balance|(spend|usage)_limit_exceeded|reached your specified [\w ]*usage limit`)
	overRateLimit = regexp.MustCompile(`(?i)request too large`) // alone, so no wait helps
	extras        = regexp.MustCompile(`(?i)encrypted.content (is not|isn.t) supported|cache_control`)
	promptTooLong = regexp.MustCompile(`(?i)context.(length|size|window|limit)|(prompt|input) is too long|maximum model length`)
	limitField    = regexp.MustCompile(`max_(completion_|output_)?tokens`)
	limitTooHigh  = regexp.MustCompile(`(?i)too large|at most|less than|maximum|exceed`)
)

const (
	maxQuoteBytes = 400
	maxWait       = 24 * time.Hour
)

// classify turns a failed exchange into a fault.Wait, a fault.Final or the
// context's own error. It returns nil for a whole 2xx reply.
func (c *Client) classify(ctx context.Context, x exchange) error {
	switch {
	case x.refused != nil:
		return fault.Finalf("model %q cannot be asked this way: %s; check llm.api (it may need \"responses\"), "+
			"llm.reasoning_effort and llm.token_limit_field", c.cfg.Model, c.quote(x.refused.Error()))
	case x.failedStatus():
		return c.classifyStatus(x.status, x.header, readErrorBody(x.body))
	case x.broken == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(x.broken, errBodyTooLarge):
		return fault.Finalf("%s: %v: check llm.base_url", c.host, x.broken)
	case x.connected && errors.Is(x.broken, context.DeadlineExceeded):
		return fault.Waitf(afterTimeout, "the model at %s did not answer within %s: if it is only slow, raise llm.timeout_seconds", c.host, c.cfg.Timeout.Duration())
	}
	cause := x.broken
	if withURL, ok := errors.AsType[*url.Error](cause); ok {
		cause = withURL.Err
	}
	if x.connected {
		return fault.Waitf(0, "the reply of the model at %s was lost: %s", c.host, c.quote(cause.Error()))
	}
	return fault.Waitf(0, "cannot reach the model at %s: %s; check that it runs, and llm.base_url", c.host, c.quote(cause.Error()))
}

func (c *Client) classifyStatus(status int, header http.Header, why errorBody) error {
	said := fmt.Sprintf("the model at %s answered %d (%s)", c.host, status, c.quote(cmp.Or(why.text, http.StatusText(status))))
	stop := func(remedy string) error { return fault.Finalf("%s: %s", said, remedy) }
	badRequest := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	switch {
	case status == http.StatusPaymentRequired, status < http.StatusInternalServerError && noCredit.MatchString(why.all):
		return stop("add credit, or raise the account's limit, with the provider")
	case malformedCall.MatchString(why.all):
		return &recoverableError{errMalformedCall, stop(ending{Malformed: true}.advice(0))}
	case status < http.StatusInternalServerError && overRateLimit.MatchString(why.text):
		return &recoverableError{errPromptTooLong, stop("one request passes the account's limit: lower llm.context_tokens and llm.max_output_tokens, or have the provider raise it")}
	case status == http.StatusRequestEntityTooLarge, (badRequest || status == http.StatusInternalServerError) && promptTooLong.MatchString(why.all):
		return &recoverableError{errPromptTooLong, stop("give the model a larger context and set llm.context_tokens to it, or lower llm.max_output_tokens")}
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests,
		status >= http.StatusInternalServerError:
		return fault.Waitf(retryAfter(header), "%s", said)
	case strings.Contains(why.text, "anthropic-workspace-id"):
		return stop("set llm.headers.anthropic-workspace-id to the workspace's id")
	case status == http.StatusUnauthorized:
		return stop("set llm.api_key to a variable that holds a valid key")
	case status == http.StatusForbidden:
		return stop("check that the key in llm.api_key may use llm.model")
	case status < http.StatusBadRequest:
		return stop("redirects are not followed, so set llm.base_url to the final address")
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return stop("check llm.base_url (it usually ends in /v1), llm.model and llm.api")
	case badRequest && extras.MatchString(why.all):
		return &recoverableError{errExtras, stop("check llm.api")}
	case badRequest && c.cfg.API == config.APIChat && strings.Contains(why.text, "/v1/responses"):
		return stop(`set llm.api to "responses"`)
	case badRequest && limitField.MatchString(why.all) && limitTooHigh.MatchString(why.text):
		// The name was understood. The other one might be ignored, and the limit with it.
		return &recoverableError{errLimitTooHigh, stop("lower llm.max_output_tokens")}
	case badRequest && limitField.MatchString(why.all):
		return &recoverableError{errLimitField, stop("check llm.token_limit_field and llm.max_output_tokens")}
	}
	return stop("check that llm.model can call tools, and llm.api and llm.reasoning_effort")
}

// classifyBody is for a 2xx reply that holds no answer. A gateway that has already
// sent its 200 reports a failure this way.
func (c *Client) classifyBody(x exchange, cause error) error {
	failure, ok := errors.AsType[*inlineError](cause)
	if !ok {
		if body := bytes.TrimSpace(x.body); len(body) > 0 && body[0] != '{' {
			return c.notAnAPI()
		}
		return fault.Waitf(0, "the model at %s sent an unusable reply: %s", c.host, c.quote(cause.Error()))
	}
	why := readErrorBody(failure.detail)
	status := why.status
	switch {
	case status >= http.StatusBadRequest:
	case noCredit.MatchString(why.all), promptTooLong.MatchString(why.all):
		status = http.StatusBadRequest
	default:
		status = http.StatusBadGateway
	}
	return c.classifyStatus(status, x.header, why)
}

func (c *Client) notAnAPI() error {
	return fault.Finalf("%s did not answer in JSON: check llm.base_url (it usually ends in /v1)", c.host)
}

// quote makes a server's words fit for an error: servers repeat keys in theirs.
func (c *Client) quote(s string) string { return plain.Line(c.vault.Redact(s), maxQuoteBytes) }

// inlineError is an error object inside a 2xx reply.
type inlineError struct{ detail json.RawMessage }

func (*inlineError) Error() string { return "the server reported an error" }

// errorBody is a server's account of an error.
type errorBody struct {
	text   string // for people
	all    string // with its type, code and parameter
	status int    // if the code is a number
}

// readErrorBody takes an error object, bare or under "error", or any other text.
func readErrorBody(body []byte) errorBody {
	var fields object
	if json.Unmarshal(body, &fields) != nil {
		text := cmp.Or(stringOf(body), string(body))
		return errorBody{text: text, all: text}
	}
	if inner := fields["error"]; !absent(inner) {
		return readErrorBody(inner)
	}
	why := errorBody{text: cmp.Or(stringOf(fields["message"]), string(body)), all: string(body)}
	why.status, _ = strconv.Atoi(string(fields["code"]))
	return why
}

// retryAfter prefers OpenAI's own, finer header.
func retryAfter(header http.Header) time.Duration {
	if after, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil && after > 0 {
		return min(after, maxWait)
	}
	return fault.RetryAfter(header)
}
