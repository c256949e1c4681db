package agent_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
)

// scene is a Level 3 project whose one cycle starts one change.
type scene struct {
	*e2etest.Project
	t     *testing.T
	model *llmtest.Server
	asked []string
}

func newScene(t *testing.T, mode string, files gittest.Files) *scene {
	t.Helper()
	if sandbox.Probe(t.Context()).Strength == sandbox.None {
		t.Skip("no sandbox holds on this host, so a model's code is refused")
	}
	s := &scene{Project: e2etest.New(t, files), t: t}
	if mode != "" {
		s.permit(mode, "")
	}
	return s
}

func (s *scene) permit(mode, more string) {
	s.Write(gittest.Files{".agent/settings.toml": "[permissions]\ndefault_mode = \"" + mode + "\"\n" + more})
}

// assign queues a task for a model, with more config.
func (s *scene) assign(model *llmtest.Server, config ...string) {
	s.t.Helper()
	s.model = model
	s.Autonomous(model)
	s.Set("safety.first_cycle_observe_only", "false", "safety.min_cycle_interval_minutes", "600")
	s.Set(config...)
	s.Ooda("task", "Tend the shop")
}

// change waits for a condition on the change. Each new turn renews its patience.
func (s *scene) change(what string, holds func(*state.TrackedChange) bool) state.TrackedChange {
	s.t.Helper()
	for {
		turn := s.turns()
		now := s.Await(what, func(now *state.State) bool {
			return len(now.Changes) > 0 && (holds(&now.Changes[0]) || s.turns() > turn)
		})
		if holds(&now.Changes[0]) {
			return now.Changes[0]
		}
	}
}

// turns is how far the conversation has come. Requests would be no measure: on
// a starved machine a late heartbeat drops a call, which is then sent again.
func (s *scene) turns() (last int) {
	if s.model == nil {
		return 0
	}
	for _, request := range s.model.Requests() {
		last = max(last, request.Turn)
	}
	return last
}

func (s *scene) ended() state.TrackedChange {
	s.t.Helper()
	return s.change("the change has ended", func(c *state.TrackedChange) bool { return !c.Open() })
}

// question waits for the next approval, which must be of a kind.
func (s *scene) question(kind state.ApprovalKind) state.Approval {
	s.t.Helper()
	c := s.change("it asks for "+string(kind), func(c *state.TrackedChange) bool {
		return !c.Open() || c.Asking() && !slices.Contains(s.asked, c.Approval.ID)
	})
	require.Equal(s.t, kind, c.Approval.Kind, "%s %s%s", c.Outcome, c.Reason, c.Approval.Summary)
	s.asked = append(s.asked, c.Approval.ID)
	return c.Approval
}

// heard is the last thing that the model was told after its nth turn.
func (s *scene) heard(turn int) string {
	s.t.Helper()
	requests := s.model.Requests()
	at := slices.IndexFunc(requests, func(r llmtest.Request) bool { return r.Turn == turn+1 })
	require.GreaterOrEqual(s.t, at, 0, "the model was not asked again after turn %d", turn)
	return requests[at].Last()
}

func (s *scene) nothingLanded() {
	s.t.Helper()
	require.Equal(s.t, "1", s.Git("rev-list", "--all", "--count"), "no commit reaches the repository")
}

// history exports a workflow's last run, and names the run before it.
func (s *scene) history(address, workflow, run string) (raw []byte, events int, earlier string) {
	s.t.Helper()
	c, err := client.DialContext(s.t.Context(), client.Options{HostPort: address})
	require.NoError(s.t, err)
	defer c.Close()
	for all := c.GetWorkflowHistory(s.t.Context(), workflow, run, false, 0); all.HasNext(); events++ {
		event, err := all.Next()
		require.NoError(s.t, err)
		data, err := event.Marshal()
		require.NoError(s.t, err)
		raw = append(raw, data...)
		earlier += event.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	return raw, events, earlier
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

func list(items ...string) string {
	data, _ := json.Marshal(items)
	return string(data)
}

func read(path string) llmtest.Reply {
	return llmtest.Use("FileRead", map[string]string{"file_path": path})
}

// goCache is the build cache of the test's own Go, which spares the sandbox a cold one.
func goCache(t *testing.T) string {
	t.Helper()
	path, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(path))
}
