// Package meter is the only way from an outside agent to the model: a reverse proxy on loopback that
// holds the real key. It reserves each request's worst case before it forwards it, and books what the
// reply reports. The agent is not trusted, and neither are its own figures.
package meter

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ooda/ooda/internal/llm"
)

const (
	maxBody = 16 << 20
	// maxParallel bounds the memory that an agent can make the worker hold. Further requests wait.
	maxParallel = 8
	// maxFailures is how many calls in a row may fail before the agent's own retries are ended.
	maxFailures = 5
	// idleLife is short, since a request that is lost on a stale connection is booked at its reservation.
	idleLife = 30 * time.Second
)

var quiet = log.New(io.Discard, "", 0)

// Meter serves one start of an agent.
type Meter struct {
	run       *llm.Run
	client    *llm.Client
	reader    *reader
	token     string
	port      int
	server    *http.Server
	transport *http.Transport
	cancel    context.CancelFunc
	slots     chan struct{}
	handlers  sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	failures int // in a row
	status   Status
}

// Status is what a meter has seen.
type Status struct {
	Calls    int // forwarded to the provider
	InFlight int
	// Stop is why no more is forwarded: an *llm.CapError, llm.ErrTooManyCalls, or a fault of the provider or the disk.
	Stop error
	// Failure is the fault.Wait or fault.Final of the latest call, if it failed.
	Failure error
	// Refusal is why a request was last turned down, unless a call has been made since.
	Refusal string
}

// Start serves a run's calls until Close, or until ctx ends. mask is applied to what tools have read.
func Start(ctx context.Context, run *llm.Run, mask func(string) string) (*Meter, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the meter: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	m := &Meter{
		run: run, client: run.Client(), reader: &reader{model: run.Client().Model(), mask: mask},
		token: "ooda-" + rand.Text(), port: listener.Addr().(*net.TCPAddr).Port, cancel: cancel, slots: make(chan struct{}, maxParallel),
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: idleLife},
	}
	m.server = &http.Server{Handler: http.HandlerFunc(m.serve), ErrorLog: quiet, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = m.server.Serve(listener) }() // it ends with Close
	return m, nil
}

// Port is the meter's port on 127.0.0.1.
func (m *Meter) Port() int { return m.port }

// Token is the agent's key. It is good for this meter alone.
func (m *Meter) Token() string { return m.token }

// Status returns what has happened so far.
func (m *Meter) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status
}

// Close drops the calls in flight, and returns once each is booked.
func (m *Meter) Close() {
	m.update(func(*Status) { m.closed = true })
	m.cancel()
	_ = m.server.Close() // nothing more is served, whatever it says
	m.handlers.Wait()
	m.transport.CloseIdleConnections()
}

func (m *Meter) update(change func(*Status)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.status)
}

func (m *Meter) stop(cause error) {
	m.update(func(s *Status) {
		if s.Stop == nil {
			s.Stop = cause
		}
	})
}

// enter admits a handler that Close will wait for.
func (m *Meter) enter() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closed {
		m.handlers.Add(1)
	}
	return !m.closed
}

func (m *Meter) authorized(r *http.Request) bool {
	is := func(key string) bool { return subtle.ConstantTimeCompare([]byte(key), []byte(m.token)) == 1 }
	return is(r.Header.Get("X-Api-Key")) || is(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

func (m *Meter) serve(w http.ResponseWriter, r *http.Request) {
	if !m.authorized(r) || !m.enter() {
		writeError(w, http.StatusUnauthorized, "that is not the key of this run")
		return
	}
	defer m.handlers.Done()
	format, known := formats[r.URL.Path]
	if !known || r.Method != http.MethodPost {
		m.refuse(w, http.StatusNotFound, fmt.Errorf("%s %s is not a call of the model", r.Method, r.URL.Path))
		return
	}
	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxBody)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
		m.refuse(w, http.StatusRequestEntityTooLarge, errors.New("the request is cut short, or larger than 16 MiB"))
		return
	}
	asked, err := m.reader.read(format, body.Bytes())
	if err != nil {
		m.refuse(w, http.StatusBadRequest, err)
		return
	}
	reservation, err := m.reserve(r.Context(), asked)
	if err != nil {
		writeError(w, http.StatusPaymentRequired, "this run may make no more calls") // the one status that no agent retries for long
		return
	}
	(&call{meter: m, format: format, reservation: reservation}).forward(w, r, asked.encode(m.client.LimitField(format.api), reservation.Output()))
}

func (m *Meter) reserve(ctx context.Context, asked *request) (*llm.Reservation, error) {
	if stop := m.Status().Stop; stop != nil {
		return nil, stop
	}
	reservation, err := m.run.Reserve(ctx, asked.parts, asked.output)
	if err != nil && !errors.Is(err, ctx.Err()) {
		m.stop(err)
	}
	return reservation, err
}

func (m *Meter) refuse(w http.ResponseWriter, status int, why error) {
	m.update(func(s *Status) { s.Refusal = why.Error() })
	writeError(w, status, why.Error())
}

// writeError answers in a shape that the clients of all three formats read.
func writeError(w http.ResponseWriter, status int, message string) {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct { // the agent may have gone
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{"ooda_meter", "ooda's meter: " + message}})
}
