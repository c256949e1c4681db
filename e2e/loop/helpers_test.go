package loop_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/store"
)

const projectID = "ooda/shop"

// temporal is a client of the server that runs in a folder.
type temporal struct {
	client.Client
	embedded.Info
	t *testing.T
}

func dial(t *testing.T, dir string) temporal {
	t.Helper()
	server := temporal{t: t}
	e2etest.Eventually(t, "the server runs", func() (found bool) {
		server.Info, found = embedded.Find(store.HomeOf(dir).Path())
		return found
	})
	var err error
	server.Client, err = client.DialContext(t.Context(), client.Options{
		HostPort: server.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// outside starts a server of its own process, and points the project at it.
func outside(t *testing.T, p *e2etest.Project) (temporal, *e2etest.Process) {
	t.Helper()
	dir := t.TempDir()
	process := p.Start("-C", dir, "server", "--port", "0", "--ui-port", "0")
	server := dial(t, dir)
	p.Env = append(p.Env, "TEMPORAL_ADDRESS="+server.Address)
	return server, process
}

func (s temporal) signal(name string, payload any) {
	s.t.Helper()
	require.NoError(s.t, s.SignalWorkflow(s.t.Context(), projectID, "", name, payload))
}

// hang is a command that never ends, and whose processes can be told from all others.
type hang struct {
	t       *testing.T
	seconds string
}

func newHang(t *testing.T) hang {
	t.Helper()
	if _, err := os.Stat("/proc/self/cmdline"); err != nil {
		t.Skip("processes are found through /proc, and there is none")
	}
	return hang{t, fmt.Sprintf("900.%09d", rand.IntN(1e9))}
}

func (h hang) command() string { return fmt.Sprintf("sleep %s & sleep %[1]s", h.seconds) }

func (h hang) processes() int {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return len(slices.DeleteFunc(files, func(file string) bool {
		words, _ := os.ReadFile(file)
		return !strings.HasSuffix(string(words), "sleep\x00"+h.seconds+"\x00")
	}))
}

func (h hang) awaitStart() {
	h.t.Helper()
	e2etest.Eventually(h.t, "the command runs", func() bool { return h.processes() == 2 })
}

func (h hang) awaitEnd() {
	h.t.Helper()
	e2etest.Eventually(h.t, "the command has ended", func() bool { return h.processes() == 0 })
}

func touchHalt(p *e2etest.Project) { p.Write(map[string]string{safety.HaltFile: ""}) }

func removeHalt(t *testing.T, p *e2etest.Project) {
	t.Helper()
	require.NoError(t, os.Remove(p.Path(safety.HaltFile)))
}

func awaitOutput(t *testing.T, process *e2etest.Process, part string) {
	t.Helper()
	e2etest.Eventually(t, "it prints "+part, func() bool { return strings.Contains(process.Output(), part) })
}

// withTask is a sound shop whose one cycle an hour will go to a task.
func withTask(t *testing.T, model *llmtest.Server) *e2etest.Project {
	t.Helper()
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(model)
	p.Set("safety.first_cycle_observe_only", "false", "safety.min_cycle_interval_minutes", "60")
	return p
}

// upWithTask starts `ooda up` and queues a task before the first cycle, which saves starting a server for it.
func upWithTask(t *testing.T, p *e2etest.Project) *e2etest.Process {
	t.Helper()
	touchHalt(p)
	up := p.Up()
	p.Ooda("task", "Write a note")
	removeHalt(t, p)
	return up
}

// writesProtected is a model whose change needs a person.
func writesProtected(t *testing.T) *llmtest.Server {
	t.Helper()
	return llmtest.New(t, e2etest.WriteFile("AGENTS.md", "Be brief.\n"), llmtest.Say("Done."))
}

// awaitChange waits until a condition holds of the newest change.
func awaitChange(p *e2etest.Project, what string, holds func(*state.TrackedChange) bool) state.TrackedChange {
	s := p.Await(what, func(s *state.State) bool { return len(s.Changes) > 0 && holds(&s.Changes[len(s.Changes)-1]) })
	return s.Changes[len(s.Changes)-1]
}

func asks(c *state.TrackedChange) bool { return c.Asking() && c.Idle() }

func ended(c *state.TrackedChange) bool { return !c.Open() }

func held(c *state.TrackedChange) bool { return c.Orders.Hold && c.Idle() }
