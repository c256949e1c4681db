package meter_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/meter"
	"github.com/ooda/ooda/internal/meter/standin"
	"github.com/ooda/ooda/internal/secrets"
)

const (
	realKey = "the-providers-own-key"
	plenty  = 1000 * units.Dollar

	messages  = "/v1/messages"
	responses = "/v1/responses"
	chat      = "/v1/chat/completions"
)

// rig is a meter before a provider that charges $1 in, $0.10 cached and $2 out for a million tokens.
type rig struct {
	*meter.Meter
	t            testing.TB
	provider     *httptest.Server
	conversation *llm.Conversation

	mu      sync.Mutex
	bodies  []string
	headers []http.Header
}

var answers = standin.Handler(func(string) standin.Reply { return standin.Reply{Text: "Yes.", Input: 300, Cached: 100, Output: 50} })

const answerCost units.Money = 200 + 10 + 100

func newRig(t testing.TB, limit units.Money, provider http.Handler, tweaks ...func(*config.LLM)) *rig {
	r := &rig{t: t, conversation: llm.Open(t.TempDir(), nil)}
	r.provider = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		r.bodies, r.headers = append(r.bodies, string(body)), append(r.headers, req.Header)
		r.mu.Unlock()
		req.Body = io.NopCloser(strings.NewReader(string(body)))
		provider.ServeHTTP(w, req)
	}))
	t.Cleanup(r.provider.Close)
	cfg := config.Default().LLM
	cfg.BaseURL, cfg.Model, cfg.APIKey = r.provider.URL+"/v1", "ours", "$KEY"
	cfg.Price = &config.Price{Input: units.USD(1), CachedInput: units.USD(0.1), CacheWrite: units.USD(1), Output: units.USD(2)}
	for _, tweak := range tweaks {
		tweak(&cfg)
	}
	vault := secrets.New(func(string) string { return realKey })
	client, err := llm.Connect(cfg, vault)
	require.NoError(t, err)
	require.NoError(t, r.conversation.Begin("", "", nil))
	run, err := r.conversation.OpenRun(t.Context(), client, 1, limit)
	require.NoError(t, err)
	r.Meter, err = meter.Start(t.Context(), run, vault.RedactTracked)
	require.NoError(t, err)
	t.Cleanup(func() {
		r.Close()
		require.NoError(t, run.Close())
	})
	return r
}

// hello is a small request for a route, with more fields.
func hello(route, more string) string {
	list := "messages"
	if route == responses {
		list = "input"
	}
	return fmt.Sprintf(`{"model": "ours", %q: [{"role": "user", "content": "Hello"}]%s}`, list, more)
}

func (r *rig) url() string { return fmt.Sprint("http://127.0.0.1:", r.Port()) }

func (r *rig) open(address, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+r.Token())
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultClient.Do(request)
}

// ask returns as much of the reply as came.
func (r *rig) ask(route, body string, headers ...string) (status int, text string) {
	reply, err := r.open(r.url()+route, body, headers...)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	read, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(read)
}

// onDisk is what a crash would leave booked.
func (r *rig) onDisk() llm.Usage {
	usage, err := r.conversation.Usage()
	require.NoError(r.t, err)
	return usage
}

// booked ends the run.
func (r *rig) booked() llm.Usage {
	r.Close()
	return r.onDisk()
}

func (r *rig) forwarded() ([]string, []http.Header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bodies, r.headers
}

func sendEvent(w http.ResponseWriter, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", data)
	w.(http.Flusher).Flush()
}
