// These tests open what a release left behind with today's binary. testdata/README.md says how it was made.
package upgrade_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

const (
	// firstRelease names the commit, and its folder in testdata.
	firstRelease = "b6f685c"
	// releaseState is where it kept its state.
	releaseState = "agent/state"
	projectID    = "ooda/shop"
)

var freeze = flag.Bool("freeze", false, "store what the released binary leaves in testdata, if it is not there yet")

// release is a project that the released binary runs.
type release struct {
	*e2etest.Project
	t               *testing.T
	binary, control string
}

// gitShim makes git hang once the condition in the file "when" holds, so that a kill lands in a chosen step.
const gitShim = `#!/bin/sh
control=%q real=%q snapshot=%q
hang() {
  : >"$control/hung"
  while kill -0 $PPID 2>/dev/null; do sleep 0.1; done
  exit 1
}
case $(cat "$control/when" 2>/dev/null) in
"") ;;
merged) case " $* " in *" --ff-only "*) "$real" "$@"; hang ;; esac ;;
*) sleep 0.1; grep -qFf "$control/when" "$snapshot" 2>/dev/null && hang ;;
esac
exec "$real" "$@"
`

func newRelease(t *testing.T, cart string, model *llmtest.Server) *release {
	t.Helper()
	r := &release{Project: e2etest.New(t, e2etest.Shop(cart)), t: t, binary: os.Getenv("OODA_TEST_RELEASE"), control: t.TempDir()}
	if r.binary == "" {
		t.Skip("set OODA_TEST_RELEASE to the binary built from commit " + firstRelease)
	}
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	shim := fmt.Sprintf(gitShim, r.control, git, r.Path(releaseState+"/evolve/state.json"))
	require.NoError(t, os.WriteFile(filepath.Join(r.control, "git"), []byte(shim), 0o700))
	r.Autonomous(model)
	r.Set("saturation.auto_halt", "false", "safety.min_cycle_interval_minutes", "0.05", "forge.poll_seconds", "60")
	return r
}

func (r *release) start(args ...string) *e2etest.Process {
	command := exec.Command(r.binary, args...)
	command.Dir = r.Dir
	command.Env = append(slices.Clone(r.Env), "PATH="+r.control+string(os.PathListSeparator)+os.Getenv("PATH"))
	return e2etest.Start(r.t, command)
}

func (r *release) run(args ...string) {
	r.t.Helper()
	result := r.start(args...).Wait()
	require.Zero(r.t, result.Code, "ooda %v:\n%s", args, result.All())
}

func (r *release) hangWhen(condition string) {
	_ = os.Remove(filepath.Join(r.control, "hung"))
	require.NoError(r.t, os.WriteFile(filepath.Join(r.control, "when"), []byte(condition), 0o600))
}

func (r *release) awaitHang() {
	e2etest.Eventually(r.t, "git hangs", func() bool { _, err := os.Stat(filepath.Join(r.control, "hung")); return err == nil })
}

// releasedSnapshot reads the snapshot where the release left it.
func releasedSnapshot(p *e2etest.Project) (s state.State) {
	data, _ := os.ReadFile(p.Path(releaseState + "/evolve/state.json"))
	_ = json.Unmarshal(data, &s) // there may be none yet
	return s
}

func (r *release) await(what string, holds func(*state.State) bool) (s state.State) {
	r.t.Helper()
	e2etest.Eventually(r.t, what, func() bool { s = releasedSnapshot(r.Project); return holds(&s) })
	return s
}

// leaveSignals sends signals, given as pairs of a name and a text, while no worker is up.
func (r *release) leaveSignals(pairs ...string) {
	_ = os.Remove(r.Path(releaseState + "/server.json")) // of the process that was killed
	server := r.start("server", "--port", "0", "--ui-port", "0")
	var info struct{ Address string }
	e2etest.Eventually(r.t, "the server runs", func() bool {
		data, _ := os.ReadFile(r.Path(releaseState + "/server.json"))
		return json.Unmarshal(data, &info) == nil
	})
	c, err := client.DialContext(r.t.Context(), client.Options{HostPort: info.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(r.t, err)
	defer c.Close()
	for pair := range slices.Chunk(pairs, 2) {
		require.NoError(r.t, c.SignalWorkflow(r.t.Context(), projectID, "", pair[0], pair[1]))
	}
	server.Stop()
}

// The tasks of the busy project, by what the release had made of them.
const (
	waitingTask = "Write AGENTS.md"
	mergingTask = "Write merging.txt"
	haltedTask  = "Write halted.txt"
	queuedTask  = "Write queued.txt"
	unreadTask  = "Write unread.txt"
	askingTask  = "Write asking.txt"
)

// newModel writes the file that a task names, and otherwise mends the shop. gate, if set, holds haltedTask in its second turn.
func newModel(t *testing.T, gate *llmtest.Gate) *llmtest.Server {
	return llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		script := []llmtest.Reply{e2etest.Fix()}
		switch task := taskOf(r); task {
		case "":
		case haltedTask:
			script = []llmtest.Reply{e2etest.WriteFile("halted.txt", "first\n"), e2etest.WriteFile("halted-too.txt", "second\n")}
			if gate != nil {
				script[1] = script[1].After(gate)
			}
		case askingTask:
			script = []llmtest.Reply{e2etest.Bash("echo once | tee -a asking.txt")}
		default:
			script = []llmtest.Reply{e2etest.WriteFile(fileOf(task), "written\n")}
		}
		if r.Turn > len(script) {
			return llmtest.Say("Done.")
		}
		return script[r.Turn-1]
	})
}

func taskOf(r llmtest.Request) string {
	for _, task := range []string{waitingTask, mergingTask, haltedTask, queuedTask, unreadTask, askingTask} {
		if strings.Contains(r.Task(), task) {
			return task
		}
	}
	return ""
}

func fileOf(task string) string { return strings.TrimPrefix(task, "Write ") }

func changeFor(s *state.State, task string) *state.TrackedChange {
	if at := slices.IndexFunc(s.Changes, func(c state.TrackedChange) bool { return c.Action.Title == task }); at >= 0 {
		return &s.Changes[at]
	}
	return &state.TrackedChange{}
}

func asks(task string) func(*state.State) bool {
	return func(s *state.State) bool { return changeFor(s, task).Asking() && changeFor(s, task).Idle() }
}

// playBusy leaves a change waiting for approval, one in mid-merge, one halted
// in mid-conversation, a queued task, an unread one, and some spend.
func playBusy(t *testing.T) *release {
	gate := llmtest.NewGate()
	r := newRelease(t, e2etest.Sound, newModel(t, gate))
	r.run("task", waitingTask)
	r.hangWhen("merged")
	up := r.start("up")
	r.await("the first change asks", asks(waitingTask))
	r.run("task", mergingTask)
	r.awaitHang()
	r.run("task", haltedTask)
	<-gate.Reached()
	r.run("task", queuedTask)
	r.run("halt")
	r.await("the conversation is halted", func(s *state.State) bool {
		c := changeFor(s, haltedTask)
		return c.Orders.Hold && c.Idle() && s.Running == nil
	})
	up.Kill()
	r.leaveSignals("task", unreadTask)
	return r
}

// playAsking leaves a tool call that waits for a person, whose yes is unread, as is a halt.
func playAsking(t *testing.T) *release {
	r := newRelease(t, e2etest.Sound, newModel(t, nil))
	r.Write(gittest.Files{".agent/settings.toml": "[permissions]\ndefault_mode = \"ask\"\n"})
	r.run("task", askingTask)
	up := r.start("up")
	s := r.await("the change asks", asks(askingTask))
	up.Kill()
	r.leaveSignals("approve", changeFor(&s, askingTask).Approval.ID, "halt", "release freeze")
	return r
}

// killWhen runs the release until its snapshot holds a text, and kills it in the step that follows.
func (r *release) killWhen(text string) {
	r.hangWhen(text)
	up := r.start("up")
	r.awaitHang()
	up.Kill()
}

// stagesOfAFix are those at which playFix stops.
var stagesOfAFix = []state.Stage{
	state.Starting, state.Testing, state.Proposing, state.Following, state.Retesting, state.Deploying, state.Verifying, state.Reverting,
}

// playFix takes red tests to a fix that breaks the health endpoint, and is killed at each stage.
func playFix(t *testing.T, killed func(*release, state.Stage)) {
	r := newRelease(t, e2etest.Broken, newModel(t, nil))
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if cart, _ := r.Repo.Try("show", "HEAD:cart.sh"); !strings.Contains(cart, "+") {
			return
		}
		if when, _ := os.ReadFile(filepath.Join(r.control, "when")); strings.Contains(string(when), string(state.Verifying)) {
			assert.NoError(t, os.WriteFile(filepath.Join(r.control, "hung"), nil, 0o600)) // that step runs no git
			<-request.Context().Done()
		}
		w.WriteHeader(http.StatusInternalServerError)
	}))
	t.Cleanup(service.Close)
	r.Set("health_endpoints", fmt.Sprintf("[%q]", service.URL), "safety.enable_rollback", "true", "domains.service_health.min_interval_hours", "1")
	for _, stage := range stagesOfAFix {
		if stage == state.Retesting {
			r.Commit("Add a note", gittest.Files{"note.txt": "main has moved\n"})
		}
		r.killWhen(fmt.Sprintf(`"stage": %q`, stage))
		require.Equal(t, stage, releasedSnapshot(r.Project).Changes[0].Stage)
		r.Set("safety.min_cycle_interval_minutes", "60")
		killed(r, stage)
	}
}

// playClosing leaves a rejected change whose proposal is not closed yet.
func playClosing(t *testing.T) *release {
	r := newRelease(t, e2etest.Sound, newModel(t, nil))
	r.run("task", waitingTask)
	up := r.start("up")
	s := r.await("the change asks", asks(waitingTask))
	up.Kill()
	r.leaveSignals("reject", changeFor(&s, waitingTask).Approval.ID)
	r.killWhen(`"answer": {`)
	return r
}

func TestFreezeTheRelease(t *testing.T) {
	if !*freeze {
		t.Skip("makes fixtures: see testdata/README.md")
	}
	for name, play := range map[string]func(*testing.T) *release{"busy": playBusy, "asking": playAsking, "closing": playClosing} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(t).pack(name)
		})
	}
	t.Run("fix", func(t *testing.T) {
		t.Parallel()
		playFix(t, func(r *release, stage state.Stage) { r.pack(string(stage)) })
	})
}
