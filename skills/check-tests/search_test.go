package checktests_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

// green starts a project whose first commit has been seen to pass.
func green(t *testing.T, script string, tune ...func(*config.Config)) *project {
	p := newProject(t, script)
	for _, edit := range tune {
		edit(&p.Project.Config)
	}
	require.Equal(t, state.Green, p.cycle().Verdict)
	return p
}

// innocent makes commits that change no behaviour.
func (p *project) innocent(count int) {
	for range count {
		p.repo.Commit("Say more", gittest.Files{"notes-" + p.repo.Head()[:7]: "a note"})
	}
}

func (p *project) breaks(script string) string {
	return p.repo.Commit("Break it", gittest.Files{"test.sh": script})
}

// blamed returns each blame of a red report as its kind and commits.
func blamed(t *testing.T, r state.Report) (blames []string) {
	t.Helper()
	require.Equal(t, state.Red, r.Verdict, r.Cause)
	for _, b := range r.Breakage.Blames {
		blames = append(blames, string(b.Kind)+" "+strings.Join(b.Commits, " "))
	}
	return blames
}

func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
}

func TestTheFourthOfNineCommitsIsNamed(t *testing.T) {
	p := green(t, suite(90))
	p.innocent(3)
	culprit := p.breaks(suite(90, "sum"))
	p.innocent(5)
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + culprit}, blamed(t, r))
	assert.Equal(t, "assert 3 == 4", r.Breakage.Assertion)
	assert.Equal(t, "Break it", r.Breakage.Blames[0].Subject)
	assert.NotEmpty(t, r.Breakage.Blames[0].Author)
	assert.Len(t, r.Findings, 1, "no revert is queued unless the config asks for that")
}

func TestAFirstRunLooksBackForAControl(t *testing.T) {
	p := newProject(t, suite(90))
	p.Project.Config.OnRed, p.Project.Config.ProgressiveComplexity.CurrentLevel = config.OnRedFixThenRevert, config.Autonomous
	p.innocent(2)
	culprit := p.breaks(suite(90, "sum"))
	p.innocent(5)
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + culprit}, blamed(t, r))
	assert.Equal(t, culprit, r.Findings[1].Reverts)
}

func TestTestsThatBrokeApartHaveTheirOwnCulprits(t *testing.T) {
	p := green(t, suite(90))
	first := p.breaks(suite(90, "a"))
	p.innocent(1)
	second := p.breaks(suite(90, "a", "b"))
	assert.Equal(t, []string{"culprit " + first, "culprit " + second}, blamed(t, p.cycle()))
}

func TestCommitsThatDoNotBuildLeaveARange(t *testing.T) {
	p := green(t, suite(90))
	p.innocent(1)
	unbuilt := p.breaks("echo 'a.c:1:1: error: no'; false")
	built := p.breaks(suite(90, "sum"))
	p.innocent(1)
	r := p.cycle()
	assert.Equal(t, []string{"range " + built + " " + unbuilt}, blamed(t, r))
	assert.Contains(t, r.Breakage.Blames[0].Why, "cannot run")
}

func TestATestThatWasAddedFailing(t *testing.T) {
	p := green(t, "echo 'ok 1 - old'")
	added := p.breaks("echo 'ok 1 - old'; echo 'not ok 2 - new'; false")
	p.innocent(1)
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + added}, blamed(t, r))
	assert.Contains(t, r.Breakage.Blames[0].Why, "added failing")
}

func TestRenamingAFailingTestIsNotBreakingIt(t *testing.T) {
	p := green(t, "echo 'ok 1 - old'")
	p.breaks("echo 'not ok 1 - old'; false")
	p.breaks("echo 'not ok 1 - new'; false")
	r := p.cycle()
	require.Len(t, blamed(t, r), 1)
	assert.NotEqual(t, state.Culprit, r.Breakage.Blames[0].Kind)
	assert.Contains(t, r.Breakage.Blames[0].Why, "renamed")
}

func TestAnEndlessLoopHasACulprit(t *testing.T) {
	testenv.NeedLong(t)
	p := green(t, suite(90), func(c *config.Config) { c.TestTimeout = 4 })
	culprit := p.breaks("while :; do sleep 1; done")
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + culprit}, blamed(t, r))
	assert.True(t, triggers(t, r))
	assert.Equal(t, "Fix the tests that do not finish", r.Findings[0].Title)
}

func TestConflictMarkersInAManifestHaveACulprit(t *testing.T) {
	p := newProject(t, suite(90))
	p.Project.Config.SetupCommand = "go mod download"
	p.repo.Commit("Add a manifest", gittest.Files{"go.mod": "module m\n"})
	require.Equal(t, state.Green, p.cycle().Verdict)
	culprit := p.repo.Commit("Merge", gittest.Files{"go.mod": "module m\n<<<<<<< HEAD\ngo 1.21\n=======\ngo 1.22\n>>>>>>> other\n"})
	p.innocent(1)
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + culprit}, blamed(t, r))
	assert.Contains(t, r.Breakage.Assertion, "go.mod")
	assert.Empty(t, r.Findings, "a model has no tree to work in")
}

func TestTheSearchGoesIntoAMergedBranch(t *testing.T) {
	if sandbox.Probe(t.Context()).Strength.Partial() {
		t.Skip("a branch's own commits are run only in a whole sandbox")
	}
	p := green(t, suite(90))
	trunk := p.repo.Git("branch", "--show-current")
	p.repo.Git("switch", "-c", "feature")
	p.innocent(1)
	culprit := p.breaks(suite(90, "sum"))
	p.innocent(1)
	p.repo.Git("switch", trunk)
	p.repo.Commit("Meanwhile", gittest.Files{"other": "x"})
	p.repo.Git("merge", "--no-ff", "--no-edit", "feature")
	merge := p.repo.Head()
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + culprit}, blamed(t, r))
	assert.Equal(t, merge, r.Breakage.Blames[0].Merge)
}

func TestAMergeOfTwoSoundSidesIsItselfTheCulprit(t *testing.T) {
	p := green(t, "if [ -f a ] && [ -f b ]; then "+suite(90, "sum")+"; fi; "+suite(90))
	trunk := p.repo.Git("branch", "--show-current")
	p.repo.Git("switch", "-c", "feature")
	p.repo.Commit("One", gittest.Files{"a": "x"})
	p.repo.Git("switch", trunk)
	p.repo.Commit("The other", gittest.Files{"b": "x"})
	p.repo.Git("merge", "--no-ff", "--no-edit", "feature")
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + p.repo.Head()}, blamed(t, r))
	assert.Contains(t, r.Breakage.Blames[0].RevertCommand(), "-m 1")
}

func TestWhatFailsOnTheControlTooBlamesNobody(t *testing.T) {
	up := filepath.Join(t.TempDir(), "up")
	require.NoError(t, os.WriteFile(up, nil, 0o644))
	script := fmt.Sprintf("if [ -f %q ]; then %s; fi; %s", up, suite(90), suite(90, "a"))
	p := green(t, script, func(c *config.Config) { c.Sandbox.ReadPaths = []string{filepath.Dir(up)} })
	require.NoError(t, os.Remove(up))
	p.innocent(1)
	r := p.cycle()
	assert.Equal(t, state.Unknown, r.Verdict)
	assert.Contains(t, r.Cause, "No commit is at fault")
	assert.True(t, len(r.Findings) == 1 && r.Findings[0].Held, "its fix waits for a person")

	culprit := p.breaks(suite(90, "a", "b"))
	r = p.cycle()
	assert.Equal(t, []string{"culprit " + culprit}, blamed(t, r), "whatever else fails")
	assert.Equal(t, []string{"t.py::b"}, r.Breakage.Tests)
}

func TestWhatOnlyTheOperatorHasIsNoBug(t *testing.T) {
	testenv.NeedLong(t)
	needs(t, "python3")
	for name, c := range map[string]struct{ body, want string }{
		"an ignored file": {`open(".env")`, `\.env.*setup_command`},
		"a variable":      {`os.environ["OODA_TEST_OPERATORS"]`, "OODA_TEST_OPERATORS.*sandbox.env"},
		"a service":       {`s = socket.socket(); s.bind(("127.0.0.1", 0)); socket.create_connection(s.getsockname())`, "sandbox.forward_ports|part of the sandbox"},
		"Rust's own hint": {`self.fail("run with RUST_BACKTRACE=1 to display a backtrace")`, ""},
		"a plain bug":     {`open("missing.txt")`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "")
			p.Project.Config.TestCommand = "python3 -m unittest"
			p.repo.Commit("Test", gittest.Files{".gitignore": ".env\n", "test_a.py": "import os, socket, unittest\nclass T(unittest.TestCase):\n    def test_a(self): " + c.body + "\n"})
			p.repo.Write(gittest.Files{".env": "KEY=1\n"})
			r := p.cycle()
			if c.want == "" {
				assert.Equal(t, state.Red, r.Verdict)
				return
			}
			assert.Equal(t, state.Unknown, r.Verdict)
			assert.Regexp(t, c.want, r.Cause)
			assert.Empty(t, r.Findings)
		})
	}
}

// everyNth fails all runs but each nth. It counts them in Go's build cache, since little else outlives a run.
func everyNth(n int) string {
	return fmt.Sprintf(`mkdir -p "$GOCACHE"; echo >>"$GOCACHE/runs"; if [ $(($(wc -l <"$GOCACHE/runs") %% %d)) = 0 ]; then %s; fi; %s`, n, suite(90), suite(90, "a"))
}

func TestAFlakyTestIsListedUntilAMonthAfterItsLastFailure(t *testing.T) {
	p := newProject(t, everyNth(3))
	r := p.cycle()
	assert.True(t, r.Verdict == state.Green && len(r.Alerts) == 0, r.Cause)
	require.Len(t, r.Flaky, 1)
	assert.Equal(t, []any{"t.py::a", 3, 2}, []any{r.Flaky[0].Name, r.Flaky[0].Runs, r.Flaky[0].Failures})
	assert.True(t, len(r.Findings) == 1 && r.Findings[0].Held && !r.Findings[0].MendsTests, "work on it waits to be asked for")

	assert.Equal(t, 4, p.commit("Steady", suite(90)).Flaky[0].Runs)
	p.Now = p.Now.AddDate(0, 0, 31)
	assert.Empty(t, p.cycle().Flaky)
}

func TestTheFlakyTestsOfAnEarlierReleaseAreKept(t *testing.T) {
	p := newProject(t, suite(90))
	p.Lens = state.Lens{LastUpdated: p.Now, Signals: []state.LensItem{{Item: "flaky: t.py::a", Confidence: 60}}}
	r := p.cycle()
	assert.Equal(t, []state.Flake{{Name: "t.py::a", Runs: 9, Failures: 4, LastFailed: p.Lens.LastUpdated}}, r.Flaky)
	assert.Equal(t, []state.Lesson{{Kind: state.Signal, Item: "flaky: t.py::a"}}, r.Lens)
	assert.Equal(t, 4, p.commit("More", suite(90)).Flaky[0].Failures, "they are counted once")
}

func TestCIIsTheEvidenceFromTheNewestCommitThatHasFinished(t *testing.T) {
	p := newProject(t, "exit 1")
	p.Project.Config.TestSource = config.TestsForge
	results := map[string]forge.Verdict{p.repo.Head(): forge.Green}
	var commits []string
	for _, verdict := range []forge.Verdict{forge.Green, forge.Green, forge.Red, forge.Red, forge.Red, forge.Pending} {
		p.innocent(1)
		results[p.repo.Head()], commits = verdict, append(commits, p.repo.Head())
	}
	p.CI = ci{others: results}
	r := p.cycle()
	assert.Equal(t, []string{"suspect " + commits[2]}, blamed(t, r))
	assert.Equal(t, []string{commits[4], commits[5]}, []string{r.Commit, r.Pending})
}

func TestABreakThatWasMendedIsNotBlamedForTheNext(t *testing.T) {
	testenv.NeedLong(t)
	for name, c := range map[string]struct {
		mend, again string
		seen        bool
	}{
		"by a revert":             {mend: `Revert "Break it"`, again: suite(90, "a", "b")},
		"with another error":      {mend: "Mend it", again: strings.ReplaceAll(suite(90, "a", "b"), "3 == 4", "5 == 4")},
		"while it was still seen": {mend: "Mend it", again: suite(90, "a", "b"), seen: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := green(t, suite(90))
			first := p.breaks(suite(90, "a", "b"))
			if p.innocent(5); c.seen {
				p.cycle()
			}
			if p.repo.Commit(c.mend, gittest.Files{"test.sh": suite(90, "b")}); c.seen {
				p.cycle()
			}
			second := p.breaks(c.again)
			assert.Equal(t, []string{"culprit " + second, "culprit " + first}, blamed(t, p.cycle()), "one for each test")
		})
	}
}

func TestATestWhoseNameVariesHasACulprit(t *testing.T) {
	const seeded = `echo 'ok 1 - steady'; echo "ok 2 - seed $(od -An -N4 -tu4 /dev/urandom)"`
	p := green(t, seeded)
	culprit := p.breaks(strings.Replace(seeded, "ok 2", "not ok 2", 1) + "; false")
	p.innocent(2)
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + culprit}, blamed(t, r))
	assert.Contains(t, r.Breakage.Assertion, "seed")
	assert.Less(t, p.trials, 30)

	p.innocent(1)
	assert.Equal(t, r.Alerts[0].Subject, p.cycle().Alerts[0].Subject, "it is the same failure, so nobody is told again")
}

func TestAShallowCloneWithNoPassIsNamedAsTheCause(t *testing.T) {
	p := newProject(t, suite(90))
	p.breaks(suite(90, "sum"))
	p.innocent(1)
	p.repo.Write(gittest.Files{".git/shallow": p.repo.Git("rev-parse", "HEAD^") + "\n"})
	r := p.cycle()
	assert.Empty(t, blamed(t, r))
	assert.Contains(t, r.Breakage.NoBlame, "--unshallow")
}
