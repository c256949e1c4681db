package skills_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestQuietCyclesHaltAndRemovingTheFileResumes(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	p.Set("progressive_complexity.current_level", "2")
	teach(p, "nag", reads, `echo "{\"alerts\": [{\"type\": \"disk\", \"detail\": \"seen at $(date)\"}], \"actions\": [{\"title\": \"Free the disk\"}]}"`, "")
	attend(p, "nag")

	assert.NotContains(t, p.Ooda("run", "--cycles", "5"), "saturation detected")
	assert.Regexp(t, `(?s)Cycle 6 .*Observation saturation detected.*Cycle 7 `, p.Ooda("run", "--cycles", "5"))
	result := p.Try("run", "--cycles", "10")
	require.Equal(t, 3, result.Code, result.All())
	assert.Contains(t, result.Stderr, "saturation.auto_halt")
	s := snapshot(t, p)
	assert.Equal(t, 16, s.CycleCount, "only the first cycle's alert and action were news")
	assert.Len(t, s.Actions, 1)

	require.NoError(t, os.Remove(p.Path(safety.HaltFile)))
	p.Ooda("run")
	status := p.Status()
	assert.False(t, status.Halted)
	assert.Equal(t, 17, status.CycleCount)
	assert.Equal(t, 1, status.QuietCycles)
}

func TestThreeSkillErrorsHalt(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	teach(p, "sick", reads, "echo no luck >&2; exit 7", "")
	attend(p, "sick")
	assert.Equal(t, 3, p.Try("run", "--cycles", "5").Code)
	status := p.Status()
	assert.Equal(t, 3, status.CycleCount)
	assert.Contains(t, status.HaltReason, "no luck")
}

func TestABadMergeIsRevertedAndAGoodOneRolledBackWhileHalted(t *testing.T) {
	t.Parallel()
	p := shop(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if _, err := os.Stat(p.Path("outage")); err == nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer site.Close()
	p.Set("health_endpoints", "["+strconv.Quote(site.URL)+"]", "domains.service_health.enabled", "false", "safety.enable_rollback", "true",
		"deploy_health_wait_seconds", "0")
	teach(p, "good", writes, "echo fine >good.txt", "")
	teach(p, "bad", writes, `echo down >outage; echo '{"actions": [{"title": "Queued after the checkpoint"}]}'`, "")
	attend(p, "good")
	attend(p, "bad")
	p.Set("domains.good.weight", "2")

	result := p.Try("run", "--cycles", "2")
	require.Equal(t, 3, result.Code, result.All())
	status := p.Status()
	assert.Contains(t, status.HaltReason, "answers 500")
	assert.FileExists(t, p.Path(safety.HaltFile))
	assert.NoFileExists(t, p.Path("outage"))
	assert.Equal(t, "0.70", status.Domains["bad"].Confidence.String())
	assert.Equal(t, "0.80", status.Domains["good"].Confidence.String())
	for _, action := range status.Actions {
		assert.NotEqual(t, state.Pending, action.Status, action.Title)
	}

	before := p.Commit("A person's work", gittest.Files{"mine.txt": "mine\n"})
	assert.Equal(t, 2, p.Try("rollback", "1").Code, "with no terminal it needs --yes")
	assert.Contains(t, p.Try("rollback", "9", "--yes").Stderr, "no checkpoint")
	assert.Equal(t, before, p.Head())
	printed := p.Ooda("rollback", "1", "--yes")
	assert.Contains(t, printed, "Do good")
	assert.NotContains(t, printed, "Do bad", "that is reverted already")
	assert.Equal(t, before, p.Git("rev-parse", "HEAD~"), "history only grows")
	assert.Equal(t, "README.md\ncart.sh\nmine.txt\ntest.sh", p.Git("ls-tree", "--name-only", "HEAD"))
	assert.Empty(t, p.Git("branch", "--list", "auto/*"))
	status = p.Status()
	assert.True(t, status.Halted)
	assert.Equal(t, "0.70", status.Domains["good"].Confidence.String())
}

func TestAMergeWithAPersonsCommitOnTopStandsAndIsTold(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	var once sync.Once
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if _, err := os.Stat(p.Path("good.txt")); err == nil {
			once.Do(func() { p.Commit("A person's work", gittest.Files{"outage": "down\n"}) })
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer site.Close()
	p.Set("health_endpoints", "["+strconv.Quote(site.URL)+"]", "domains.service_health.enabled", "false", "safety.enable_rollback", "true",
		"deploy_health_wait_seconds", "0")
	teach(p, "good", writes, "echo fine >good.txt", "")
	attend(p, "good")

	assert.Equal(t, 3, p.Try("run").Code)
	assert.Equal(t, "A person's work", p.Git("log", "-1", "--format=%s"))
	assert.Contains(t, p.Status().HaltReason, "another commit has landed on top of it")
}

func TestWithoutRollbackABadMergeStandsAndHalts(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	site := httptest.NewServer(http.FileServer(http.Dir(p.Dir)))
	defer site.Close()
	p.Set("health_endpoints", `["`+site.URL+`/README.md"]`, "domains.service_health.enabled", "false")
	teach(p, "bad", writes, "rm README.md", "")
	attend(p, "bad")
	assert.Equal(t, 3, p.Try("run").Code)
	assert.Contains(t, p.Status().HaltReason, "safety.enable_rollback is off")
	assert.NoFileExists(t, p.Path("README.md"))
}

func TestAServiceThatBreaksOnReloadIsCaught(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	var probesSinceMerge atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if _, err := os.Stat(p.Path("outage")); err == nil && probesSinceMerge.Add(1) > 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer site.Close()
	p.Set("health_endpoints", "["+strconv.Quote(site.URL)+"]", "domains.service_health.enabled", "false",
		"safety.enable_rollback", "true", "deploy_health_wait_seconds", "15", "safety.min_cycle_interval_minutes", "30")
	teach(p, "bad", writes, "echo down >outage", "")
	attend(p, "bad")
	p.Up()
	p.Await("it has halted", func(s *state.State) bool { return s.Totals.Reverted == 1 && s.Halt.File })
	assert.NoFileExists(t, p.Path("outage"))
}

func TestRollbackLeavesWhatAPersonAddedToTheBranch(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	p.Set("safety.enable_rollback", "true", "safety.enable_auto_merge", "false")
	teach(p, "good", writes, "echo fine >good.txt", "")
	attend(p, "good")
	p.Ooda("run")
	branch := p.Status().Changes[0].Branch
	p.CommitOn(branch, "A person's work", gittest.Files{"mine.txt": "mine\n"})
	p.Git("merge", "--no-ff", "-m", "Merge", branch)
	p.Ooda("run", "--cycles", "0")
	p.Ooda("rollback", "1", "--yes")
	assert.NoFileExists(t, p.Path("good.txt"))
	assert.FileExists(t, p.Path("mine.txt"))
}

func TestADiffThatAPersonRevertedNeedsTheirWord(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	teach(p, "good", writes, "echo fine >good.txt", "")
	attend(p, "good")
	p.Ooda("run")
	p.Git("revert", "--no-edit", "HEAD")
	p.Ooda("run", "--cycles", "2")
	assert.NoFileExists(t, p.Path("good.txt"))
	p.Ooda("approve", "a2")
	p.Ooda("run")
	assert.FileExists(t, p.Path("good.txt"))
}

func TestARollbackThatConflictsChangesNothing(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	p.Set("safety.enable_rollback", "true")
	teach(p, "good", writes, "echo fine >good.txt", "")
	attend(p, "good")
	p.Ooda("run")
	head := p.Commit("Build on it", gittest.Files{"good.txt": "better\n"})
	result := p.Try("rollback", "1", "--yes")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "good.txt")
	assert.Equal(t, head, p.Head())
	assert.True(t, p.Status().Halted)
}

func TestBelowLevel3AlertsLastAndNothingIsWritten(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(nil)
	p.Set("progressive_complexity.current_level", "2", "health_endpoints", "["+strconv.Quote(site.URL)+"]")
	p.Ooda("run", "--cycles", "2")
	head := p.Commit("Break it", gittest.Files{"cart.sh": e2etest.Broken})
	p.Ooda("run")
	runs := lastCycle(t, p).Runs
	require.Len(t, runs, 2, "new failures trigger the chain")
	assert.Equal(t, state.Run{Skill: "dev-cycle", Domain: "test_coverage", Result: state.Skipped, Summary: runs[1].Summary}, runs[1])
	assert.Contains(t, runs[1].Summary, "level 2")
	require.Len(t, p.Status().Actions, 1)

	p.Ooda("run", "--cycles", "4")
	status := p.Status()
	assert.Len(t, status.Alerts, 2, "the 404 and the same red tests")
	assert.Empty(t, status.Changes)
	assert.Equal(t, head, p.Head())
	assert.Empty(t, p.Git("branch", "--list", "auto/*"))
}

func TestADryRunDuringACriticalAlertDoesNothing(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	probes := make(chan struct{}, 10)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		probes <- struct{}{}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer site.Close()
	p := shop(t)
	p.Set("health_endpoints", "["+strconv.Quote(site.URL)+"]")
	p.Ooda("run")
	before, probed := snapshot(t, p), len(probes)
	require.Equal(t, state.Critical, before.Alerts[0].Severity)
	assert.Contains(t, p.Ooda("run", "--dry-run"), "service_health")
	assert.Len(t, probes, probed)
	assert.Equal(t, before, snapshot(t, p))
}
