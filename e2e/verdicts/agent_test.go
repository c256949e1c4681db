// Package verdicts_test holds ooda's verdicts against those of real test runners.
package verdicts_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/store"
	checktests "github.com/ooda/ooda/skills/check-tests"
)

// goCache is shared with the sandbox, which spares it compiling the standard library.
var goCache string

func TestMain(m *testing.M) {
	out, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		panic(err)
	}
	goCache = strings.TrimSpace(string(out))
	checkouts, err := os.MkdirTemp("", "ooda-verdicts")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(checkouts) }()
	_ = os.Setenv("XDG_CACHE_HOME", checkouts)
	m.Run()
}

const (
	name   = "shop"
	domain = "test_coverage"
)

// agent runs the product's own activities and rules on a repository, in the workflows' order but with no server.
type agent struct {
	*e2etest.Project
	t       *testing.T
	act     *activities.Activities
	state   state.State
	changes int
}

// host is a worker that nothing halts.
type host struct{ activities.Host }

func (host) Ports() []int                                          { return nil }
func (host) Limiter() *limiter.Limiter                             { return nil }
func (host) Gate(context.Context, string) (activities.Gate, error) { return activities.Gate{}, nil }

// newAgent starts at level 3, with both commands "auto".
func newAgent(t *testing.T, files gittest.Files) *agent {
	a := &agent{Project: e2etest.New(t, files), t: t, state: state.State{Policy: state.Policy{Notifies: true}}}
	a.Write(gittest.Files{".git/info/exclude": "/config.json\n"})
	a.Autonomous(nil)
	a.set("test_command", config.Auto)
	a.set("setup_command", config.Auto)
	a.set("sandbox.env", []string{"GOCACHE=" + goCache})
	project, err := activities.NewProjectEnv(name, a.Dir)
	require.NoError(t, err)
	a.act = &activities.Activities{Projects: map[string]*activities.ProjectEnv{name: project}, Host: host{}}
	return a
}

func (a *agent) set(key string, value any) {
	text, err := json.Marshal(value)
	require.NoError(a.t, err)
	a.Set(key, string(text))
}

func execute[In, Out any](a *agent, step activities.Func[In, Out], in In) (out Out) {
	a.t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivity(a.act)
	result, err := env.ExecuteActivity(step, in)
	require.NoError(a.t, err)
	require.NoError(a.t, result.Get(&out))
	return out
}

// test runs check-tests on the head and any search that follows, and returns what the status then says.
func (a *agent) test() state.Main {
	a.t.Helper()
	now := time.Now()
	engine.Apply(&a.state, state.Event{At: now, Began: true})
	pass := activities.CycleRef{Project: name, Number: a.state.Running.Number, StartedAt: now}
	acted := execute(a, a.act.Act, activities.ActInput{CycleRef: pass, ChainLink: activities.ChainLink{Domain: domain, Skill: engine.CheckTests}})
	require.NotNil(a.t, acted.Reported, acted.Run.Summary)
	engine.Apply(&a.state, state.Event{At: now, Reported: acted.Reported})
	engine.Apply(&a.state, state.Event{At: now, Ended: &state.Decision{Result: state.Succeeded}})
	for a.state.Search != nil {
		ref := activities.SearchRef{Project: name, ID: a.state.Search.ID, Domain: domain}
		plan := execute(a, a.act.PlanTrial, activities.PlanInput{SearchRef: ref, KnownRed: true})
		if engine.Apply(&a.state, state.Event{At: now, Searched: &plan.Progress}); !plan.Progress.Done {
			execute(a, a.act.Trial, activities.TrialInput{SearchRef: ref, Number: plan.Progress.Trials, Step: plan.Next})
		}
	}
	return engine.StatusOf(&a.state, now).Main
}

// failing names the tests that failed in the last run.
func (a *agent) failing() []string {
	var memory checktests.Memory
	require.NoError(a.t, json.Unmarshal(a.Home().Saved(domain, engine.CheckTests).Memory, &memory))
	return memory.Result.Failing()
}

// propose takes what is staged through our tests and the gates, as the edit of a model's.
// It returns why that would not merge by itself, or "" if it would.
func (a *agent) propose() (obstacle string) {
	a.t.Helper()
	a.changes++
	c := state.Change{
		ID: fmt.Sprintf("%08x", a.changes), Skill: engine.DevCycle, Scripted: true, StartedAt: time.Now(),
		Action: state.Action{Title: "Change", Domain: domain, Origin: state.Origin{MendsTests: a.state.Red()}},
		Work:   state.Version{Base: a.Head(), Patch: fmt.Sprintf("edits/%d.patch", a.changes)},
	}
	c.Branch = "auto/change/" + c.ID
	require.NoError(a.t, store.WriteFile(a.Home().Path(c.Work.Patch), nil))
	a.Git("diff", "--cached", "--binary", "--output", a.Home().Path(c.Work.Patch))
	step := func() activities.StepInput { return activities.StepInput{Project: name, Change: c, Now: time.Now()} }

	c.Work = execute(a, a.act.Begin, activities.BeginInput{StepInput: step()}).Work
	tested := execute(a, a.act.Test, step())
	if c.Stage = state.Testing; tested.Ask.ID == "" {
		engine.Tested(&c, tested)
	}
	if c.Stage != state.Proposing {
		return "not proposed: " + c.Reason + tested.Ask.Summary
	}
	c.Work.Head = execute(a, a.act.Propose, step()).Head
	c.Pushed = c.Work
	if move := execute(a, a.act.PollProposal, step()).Move; move.Kind != engine.MoveMerge {
		return "waits: " + move.Wait.Why + ": " + strings.Join(move.Reasons, " ")
	}
	return ""
}

// stage writes files, deletes those that are given as empty, and stages all.
func (a *agent) stage(files gittest.Files) {
	a.Write(files)
	for file, text := range files {
		if text == "" {
			require.NoError(a.t, os.Remove(a.Path(file)))
		}
	}
	a.Git("add", "--all")
}

func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
}
