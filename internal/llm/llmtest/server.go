// Package llmtest is a scripted model server on loopback, for
// tests. It speaks chat completions, Responses and Messages, and fails the test on a
// transcript that a real server would refuse.
package llmtest

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
)

// CallCost is what a reply with DefaultUsage costs at the prices of Config.
const CallCost units.Money = 120

// Server is a running stand-in. It stops when the test ends.
type Server struct {
	// URL is the value for llm.base_url.
	URL string

	t        testing.TB
	mu       sync.Mutex
	choose   func(Request) Reply
	requests []Request
}

// New starts a server that plays a script. Its nth Say or Use answers turn n of
// every conversation, as often as that turn is asked, so a request repeated
// after a crash gets the same reply. A Status or Drop happens once, ahead of
// the reply that follows it, or for ever if it ends the script. Past the end
// the model says "Done."
func New(t testing.TB, script ...Reply) *Server {
	script = slices.Clone(script)
	return Func(t, func(r Request) Reply {
		turn := 1
		for i, reply := range script {
			switch {
			case turn == r.Turn:
				if reply.mishap() && i < len(script)-1 {
					script = slices.Delete(script, i, i+1)
				}
				return reply
			case !reply.mishap():
				turn++
			}
		}
		return Say("Done.")
	})
}

// Func starts a server that answers with choose, which runs for one request at
// a time and so must not block: see Reply.After.
func Func(t testing.TB, choose func(Request) Reply) *Server {
	s := &Server{t: t, choose: choose}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.handler(Reply.chat))
	mux.HandleFunc("POST /v1/responses", s.handler(Reply.response))
	mux.HandleFunc("POST /v1/messages", s.handler(Reply.message))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"object":"list","data":[{"id":"scripted","object":"model"}]}`)
	})
	ctx, cancel := context.WithCancel(context.Background())
	server := httptest.NewUnstartedServer(mux)
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.Start()
	t.Cleanup(func() {
		cancel()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns the model calls so far, failed and repeated ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// LLM is the config of this server. Its model is cheap enough that the default
// cap on a change buys hundreds of calls.
func (s *Server) LLM() config.LLM {
	cfg := config.Default().LLM
	cfg.BaseURL, cfg.Model = s.URL, "scripted"
	cfg.Price = &config.Price{Input: units.USD(0.1), CachedInput: units.USD(0.01), CacheWrite: units.USD(0.1), Output: units.USD(0.2)}
	return cfg
}

// Config is LLM as JSON: the value of the "llm" key in a config file.
func (s *Server) Config() string {
	cfg := s.LLM()
	return string(encode(fields{"base_url": cfg.BaseURL, "model": cfg.Model, "price": cfg.Price}))
}

func (s *Server) handler(format func(Reply, int) fields) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client was killed
		}
		request, err := parse(r.Header, body)
		if err != nil {
			s.t.Errorf("a real server would refuse this request: %v", err)
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply := s.answer(request)
		if reply.gate != nil && !reply.gate.pass(r.Context()) {
			panic(http.ErrAbortHandler)
		}
		if !reply.mishap() {
			reply.body = string(encode(format(reply, request.Turn)))
		}
		w.Header().Set("Content-Type", "application/json")
		maps.Copy(w.Header(), reply.header)
		if reply.dropped {
			w.Header().Set("Content-Length", strconv.Itoa(2*len(reply.body)))
		}
		w.WriteHeader(cmp.Or(reply.status, http.StatusOK))
		_, _ = io.WriteString(w, reply.body)
	}
}

func (s *Server) answer(r Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	return s.choose(r)
}
