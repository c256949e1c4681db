package fleet_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
)

// service is a running `ooda server` or `ooda worker`.
type service struct {
	*e2etest.Process
	t       *testing.T
	serving entry
}

// entry is a line of a service's log.
type entry struct{ Msg, Temporal, UI, Metrics, Step, Error string }

// serve starts a service outside any repository, with a project's environment.
func serve(t *testing.T, p *e2etest.Project, args ...string) *service {
	t.Helper()
	s := &service{Process: outside(t, p, append(args, "--metrics", "0")...), t: t}
	whileRunning(t, s.Process, "it serves", func() bool { return len(s.logged("Serving")) > 0 })
	s.serving = s.logged("Serving")[0]
	return s
}

func outside(t *testing.T, p *e2etest.Project, args ...string) *e2etest.Process {
	command := p.Command(args...)
	command.Dir = t.TempDir()
	return e2etest.Start(t, command)
}

func (s *service) logged(message string) (entries []entry) {
	for line := range strings.Lines(s.Output()) {
		var e entry
		if json.Unmarshal([]byte(line), &e) == nil && e.Msg == message {
			entries = append(entries, e)
		}
	}
	return entries
}

func (s *service) get(path string) (code int, body string) {
	s.t.Helper()
	response, err := http.Get("http://" + s.serving.Metrics + path)
	require.NoError(s.t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(data)
}

func (s *service) healthy() bool {
	code, _ := s.get("/healthz")
	return code == http.StatusOK
}

func whileRunning(t *testing.T, p *e2etest.Process, what string, holds func() bool) {
	t.Helper()
	e2etest.Eventually(t, what, func() bool {
		select {
		case <-p.Ended():
			require.FailNow(t, "it ended before "+what)
		default:
		}
		return holds()
	})
}

func reached(gate <-chan struct{}) func() bool {
	return func() bool {
		select {
		case <-gate:
			return true
		default:
			return false
		}
	}
}
