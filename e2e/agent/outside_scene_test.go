package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/meter/standin"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
)

const (
	providerKey = "the-providers-own-key"
	mendCart    = `sed -i 's/ - / + /' cart.sh`
)

// provider is a scripted one that keeps its own count, at $1 in, $0.10 cached and $2 out for a million tokens.
type provider struct {
	*httptest.Server
	mu      sync.Mutex
	bodies  []string
	counted units.Money
}

func newProvider(t *testing.T, answer func(body string) standin.Reply) *provider {
	p := &provider{}
	handler := standin.Handler(func(body string) standin.Reply {
		p.mu.Lock()
		p.bodies = append(p.bodies, body)
		p.mu.Unlock()
		reply := answer(body)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.counted += units.Money(reply.Input - reply.Cached + reply.Cached/10 + 2*reply.Output)
		return reply
	})
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Api-Key") != providerKey && r.Header.Get("Authorization") != "Bearer "+providerKey:
			t.Errorf("%s came without the key", r.URL)
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `{"data":[]}`)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *provider) seen() (bodies []string, counted units.Money) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.bodies), p.counted
}

func says(text string) func(string) standin.Reply {
	return func(string) standin.Reply { return standin.Reply{Text: text, Input: 500, Output: 100} }
}

// outsideScene is a Level 3 project with an outside author, which may start unasked.
func outsideScene(t *testing.T, files gittest.Files, p *provider, config ...string) *scene {
	t.Helper()
	if e2etest.HostConfinement().Strength != sandbox.Full {
		t.Skip("an outside agent needs the full sandbox")
	}
	s := newScene(t, "allow", files)
	s.Env = append(s.Env, "PROVIDER_KEY="+providerKey)
	s.Autonomous(nil)
	s.Set("safety.first_cycle_observe_only", "false", "safety.min_cycle_interval_minutes", "600", "llm", fmt.Sprintf(
		`{"base_url": "%s/v1", "api_key": "$PROVIDER_KEY", "model": "scripted", "price": {"input_per_mtok": 1, "cached_input_per_mtok": 0.1, "output_per_mtok": 2}}`, p.URL))
	s.Set(config...)
	return s
}

// commandScene has a task for a script, in which `agent` is playAgent.
func commandScene(t *testing.T, p *provider, script string, config ...string) *scene {
	t.Helper()
	command, err := json.Marshal(fmt.Sprintf("agent() { '%s' agent \"$@\"; }\n%s", self(t), script))
	require.NoError(t, err)
	s := outsideScene(t, e2etest.Shop(e2etest.Sound), p, append([]string{
		"author", `{"kind": "command", "command": ` + string(command) + `}`, "sandbox.read_paths", list(self(t)),
	}, config...)...)
	s.Ooda("task", "Tend the shop")
	return s
}

func (s *scene) booked(c state.TrackedChange) llm.Usage {
	s.t.Helper()
	usage, err := llm.Open(s.Home().Change(c.ID, store.Transcript), nil).Usage()
	require.NoError(s.t, err)
	return usage
}

// playAgent does one thing that an outside agent might, and prints what came of it.
func playAgent(what string, args []string) error {
	switch what {
	case "ask": // MODEL TEXT
		status, err := askMeter(args[0], args[1], false)
		fmt.Println(status)
		return err
	case "flood": // in parallel, and hanging up on every other reply
		var all sync.WaitGroup
		for i := range 40 {
			all.Go(func() { _, _ = askMeter("scripted", "flood", i%2 == 0) })
		}
		all.Wait()
		return nil
	case "dial": // ADDRESS
		conn, err := net.DialTimeout("tcp", args[0], time.Minute)
		if err == nil {
			_, _ = io.Copy(io.Discard, conn)
		}
		return nil
	}
	return fmt.Errorf("no such thing: %s", what)
}

func askMeter(model, text string, hangUp bool) (status int, err error) {
	body := fmt.Sprintf(`{"model": %q, "stream": true, "max_tokens": 100000, "messages": [{"role": "user", "content": %q}]}`, model, text)
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = reply.Body.Close() }()
	if !hangUp {
		_, err = io.Copy(io.Discard, reply.Body)
	}
	return reply.StatusCode, err
}
