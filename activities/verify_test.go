package activities

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/store"
)

type loneHost struct{ openGate }

func (loneHost) Ports() []int              { return nil }
func (loneHost) Limiter() *limiter.Limiter { return nil }

// runStep runs an activity on a change.
func runStep[Out any](t *testing.T, step func(context.Context, StepInput) (Out, error), c state.Change) (out Out) {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivity(step)
	result, err := env.ExecuteActivity(step, StepInput{Project: "shop", Change: c, Now: c.MergedAt})
	require.NoError(t, err)
	require.NoError(t, result.Get(&out))
	return out
}

func TestAMergeIsRevertedOnlyWhileNoOtherCommitIsOnTop(t *testing.T) {
	for when, stands := range map[string]bool{"never": false, "before the probe": true, "after the probe": true} {
		t.Run(when, func(t *testing.T) {
			var down atomic.Bool
			shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if down.Load() {
					w.WriteHeader(http.StatusBadGateway)
				}
			}))
			t.Cleanup(shop.Close)
			repo := gittest.New(t, gittest.Files{".gitignore": "config.json\n"})
			repo.Write(gittest.Files{"config.json": fmt.Sprintf(`{"health_endpoints": [%q], "safety": {"enable_rollback": true}}`, shop.URL)})
			p, err := NewProjectEnv("shop", repo.Dir)
			require.NoError(t, err)
			p.cache = t.TempDir()
			a := &Activities{Host: loneHost{}, Projects: map[string]*ProjectEnv{"shop": p}}
			push := func(now string) {
				if now == when {
					repo.Commit("Another", gittest.Files{"other.txt": "x\n"})
				}
			}

			c := state.Change{ID: "0123abcd", AutoMerge: true, MergedAt: time.Now(), Pushed: state.Version{Base: repo.Head(), Patch: "one.patch"}}
			baseline := runStep(t, a.ProbeBaseline, c)
			c.Healthy, c.ProbedAt = baseline.Healthy, baseline.Probed
			c.Commit = repo.Commit("Ours", gittest.Files{"ours.txt": "x\n"})
			require.NoError(t, store.WriteFile(p.home.Change(c.ID, c.Pushed.Patch), []byte(repo.Git("diff", c.Pushed.Base, c.Commit)+"\n")))
			down.Store(true)
			push("before the probe")
			found := runStep(t, a.Verify, c)
			require.Contains(t, found.Broken, "502")
			c.Doubt = found.Doubt
			push("after the probe")

			undone := runStep(t, a.Revert, c)
			assert.Equal(t, !stands, undone.Landed, undone.Summary)
			assert.Equal(t, stands, repo.Git("ls-tree", "main", "ours.txt") != "")
			assert.Equal(t, stands, undone.Doubt == commitOnTop)
		})
	}
}

// checksOnly is a forge that has only the checks of some commits.
type checksOnly struct {
	forge.Forge
	forge.CI
	on map[string]forge.Checks
}

func (f checksOnly) Checks(_ context.Context, commit string) (forge.Checks, error) {
	return f.on[commit], nil
}

func TestTheWatchOverAMergesChecksEndsAndKeepsItsDoubts(t *testing.T) {
	c := state.Change{Commit: "merged", Deploy: state.Deploy{Since: time.Now()}}
	verify := func(checks forge.Checks, after time.Duration) VerifyResult {
		s := &stepEnv{cfg: config.Default(), openForge: checksOnly{on: map[string]forge.Checks{c.Commit: checks}}}
		found, err := s.verifyChecks(t.Context(), StepInput{Change: c, Now: c.Deploy.Since.Add(after)})
		require.NoError(t, err)
		return found
	}
	assert.Equal(t, VerifyResult{After: time.Minute}, verify(forge.Checks{Verdict: forge.Pending}, 0))
	late := verify(forge.Checks{Verdict: forge.Pending}, time.Hour)
	assert.Zero(t, late.After)
	assert.Contains(t, late.Doubt, "had not finished")
	red := verify(forge.Checks{Verdict: forge.Red, Failed: []string{"nightly"}, Doubt: "it may be a schedule's"}, 0)
	assert.Contains(t, red.Broken, "nightly")
	assert.Equal(t, "it may be a schedule's", red.Doubt)
}
