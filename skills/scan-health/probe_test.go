package scanhealth

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
)

func serving(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func watching(timeout config.Seconds, endpoints ...config.Endpoint) config.Config {
	return config.Config{HealthEndpoints: endpoints, HealthCheckTimeout: timeout}
}

func TestStatuses(t *testing.T) {
	base := serving(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		if r.Method == http.MethodPost {
			status = http.StatusCreated
		}
		w.Header().Set("Location", "/200")
		w.WriteHeader(status)
	})
	for _, c := range []struct {
		method, path string
		expected     int
		failure      string
		down         bool
	}{
		{"GET", "/204", 0, "", false}, {"GET", "/302", 0, "", false}, {"GET", "/302", 302, "", false},
		{"GET", "/401", 401, "", false}, {"POST", "/500", 201, "", false},
		{"GET", "/404", 0, "answers 404", false}, {"GET", "/200", 204, "answers 200", false}, {"HEAD", "/503", 0, "answers 503", true},
	} {
		readings, err := Probe(t.Context(), watching(60, config.Endpoint{URL: base + c.path, Method: c.method, ExpectedStatus: c.expected}))
		require.NoError(t, err)
		assert.Equal(t, c.failure, readings[0].Failure, c)
		assert.Equal(t, c.down, readings[0].Down, c)
	}
}

func TestEndpointsAreProbedSideBySide(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	endpoint := config.Endpoint{URL: serving(t, func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	})}
	readings, err := Probe(t.Context(), watching(60, endpoint, endpoint, endpoint))
	require.NoError(t, err)
	for _, r := range readings {
		assert.Empty(t, r.Failure)
	}
}

func TestNoAnswerIsDownAndShowsNoCredential(t *testing.T) {
	silent := serving(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	rude := serving(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for base, timeout := range map[string]config.Seconds{silent: 0.05, rude: 60} {
		url := strings.Replace(base, "//", "//user:marked@", 1) + "/health?key=marked"
		readings, err := probeAll(t.Context(), watching(timeout, config.Endpoint{URL: url}), func() bool { return true })
		require.NoError(t, err, "this machine's own endpoints need no network")
		assert.True(t, readings[0].Down)
		assert.Equal(t, base+"/health", readings[0].Name)
		assert.NotContains(t, readings[0].Failure, "marked")
	}
}

func TestACancelledProbeIsNoOutage(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := serving(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := Probe(ctx, watching(60, config.Endpoint{URL: url}))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestBeingOfflineIsAWaitAndNotAnOutage(t *testing.T) {
	failing := func(cause error) Reading {
		return Reading{Name: "shop", outside: true, unreached: true, cutOff: cutOff(&net.OpError{Err: cause})}
	}
	noRoute, refused := failing(os.NewSyscallError("connect", syscall.ENETUNREACH)), failing(syscall.ECONNREFUSED)
	for name, c := range map[string]struct {
		readings       []Reading
		offline, waits bool
	}{
		"no interface is up":     {[]Reading{refused, {}}, true, true},
		"no route":               {[]Reading{noRoute, {}}, false, true},
		"no name server":         {[]Reading{failing(&net.DNSError{IsTimeout: true})}, false, true},
		"the name is gone":       {[]Reading{failing(&net.DNSError{IsNotFound: true})}, false, false},
		"its name servers fail":  {[]Reading{failing(&net.DNSError{Err: "server misbehaving"})}, false, false},
		"the service refuses":    {[]Reading{refused, noRoute}, false, false},
		"another one is reached": {[]Reading{noRoute, {outside: true}}, true, false},
	} {
		assert.Equal(t, c.waits, unjudged(c.readings, func() bool { return c.offline }) != "", name)
	}
}
