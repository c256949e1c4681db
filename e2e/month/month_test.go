// Package month_test lives through the days of three projects on a simulated
// clock, with the real workflows, activities, git and sandbox. By default the
// scenes follow each other at once; with OODA_TEST_LONG=1 they are spread over 30 days.
//
// The model is a script, and GitHub and the chat are stand-ins. The worker never
// restarts. suite_test.go and shortcuts_test.go say what else is not real.
package month_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

var long = testenv.Long()

func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "ooda-month")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(cache) }()
	_ = os.Setenv("HOME", cache)
	_ = os.Setenv("XDG_CACHE_HOME", cache)
	m.Run()
}

func TestQuietLibrary(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	w := newWorld(t, e2etest.Shop(e2etest.Sound), "cart.sh", "sh test.sh", 20*time.Second)
	w.repo.Set("safety.enable_auto_merge", "false")
	w.every(4*day, w.pushNotes)
	scenes := []scene{flakyTest, outage, rejection}
	if long {
		scenes = append([]scene{breakage, hang, breakingRelease, fixByHand}, scenes...)
	}
	w.live(9*time.Hour, scenes...) // longer than an attended project would stay unhalted
}

func TestBusyService(t *testing.T) {
	t.Parallel()
	w := newWorld(t, e2etest.Shop(e2etest.Sound), "cart.sh", "sh test.sh", 2*time.Minute)
	w.onGitHub()
	w.withEndpoint()
	w.every(6*time.Hour, w.pushNotes)
	scenes := []scene{fixByHand, outage, serviceDown}
	if long {
		scenes = append(scenes, fullBacklog, flakyTest, breakage, rejection, clumsyFix)
	}
	w.live(time.Hour, scenes...)
}

func TestSlowMonorepo(t *testing.T) {
	t.Parallel()
	files := gittest.Files{}
	for file, text := range e2etest.Shop(e2etest.Sound) {
		files["api/"+file], files["web/"+file] = text, strings.NewReplacer("adds", "sums", "zero", "none").Replace(text)
	}
	w := newWorld(t, files, "api/cart.sh", "(cd api && sh test.sh); api=$?; (cd web && sh test.sh) && exit $api", 12*time.Minute)
	for _, raise := range engine.LimitsToRaise(config.Default(), 0, w.suite.perRun) { // as `ooda doctor --tests` advises
		w.repo.Set(raise.Key, fmt.Sprint(raise.To))
		t.Logf("%s is raised to %d", raise.Key, raise.To)
	}
	w.every(12*time.Hour, w.pushNotes)
	scenes := []scene{clumsyFix}
	if long {
		scenes = append(scenes, fixByHand, flakyTest, outage, breakage)
	}
	w.live(time.Hour, scenes...)
	assert.Greater(t, w.suite.longestRound, 30*time.Minute, "a second try does not fit the default limit")
	cfg, err := e2etest.LoadConfig(w.repo.Dir)
	require.NoError(t, err)
	assert.Less(t, w.suite.longestRound, cfg.Safety.LockTimeout.Duration())
	assert.Less(t, w.suite.perRun, cfg.TestTimeout.Duration())
}

// live plays the scenes after a quiet start, and then audits the whole time.
func (w *world) live(start time.Duration, scenes ...scene) {
	if sandbox.Probe(w.t.Context()).Strength < sandbox.LandlockOnly {
		w.t.Skip("by default a model's code does not run with this host's sandbox")
	}
	w.start(w.repo.Dir, w.suite, &w.cuts)
	w.stayQuiet(start)
	for i, s := range scenes {
		if long { // at a different minute of the cycle each time
			w.stayQuiet(opening.Add(time.Duration(i+1) * 29 * day / time.Duration(len(scenes)+1)).Sub(w.now()))
		}
		w.perform(s)
	}
	if long {
		w.stayQuiet(opening.Add(30 * day).Sub(w.now()))
	}
	w.audit()
}

func (w *world) stayQuiet(span time.Duration) {
	messages, calls := len(w.heard()), len(w.model.Requests())
	w.cuts.recent = map[string]remembered{}
	w.pass(span)
	w.cuts.recent = nil
	assert.Empty(w.t, w.heard()[messages:], "with nothing wrong, it says nothing")
	assert.Len(w.t, w.model.Requests(), calls, "and spends nothing")
}

// audit checks what must hold over the whole time, and logs the figures of docs/measurements.md.
func (w *world) audit() {
	t, s := w.t, w.state()
	log := w.cuts.log
	require.InDelta(t, s.CycleCount, len(log), 1, "every cycle is in the log, but for one that has only just ended")

	assert.False(t, s.Halt.On(), s.Halt.Reason)
	assert.EqualValues(t, w.now().Sub(opening)/(7*day), w.digests.Load(), "a digest a week")
	streak, gap, observed := 0, time.Duration(0), opening
	for _, d := range log {
		assert.Contains(t, []state.Result{state.Succeeded, state.Skipped}, d.Result, "cycle %d: %s", d.Cycle, d.Reason)
		if streak++; d.Domain != state.Implementation {
			streak, gap, observed = 0, max(gap, d.StartedAt.Sub(observed)), d.StartedAt
		}
		assert.Less(t, streak, 3, "cycle %d: the backlog starves observation", d.Cycle)
	}
	assert.Less(t, w.now().Sub(observed), 2*time.Hour, "cycles go on to the end")
	cycles, delay, proved := w.auditReds(log)
	w.auditBlame()
	w.auditChanges(s)
	t.Logf("%.1f days, %d cycles, %d commits by people, %d test runs, %d red heads reported within %d cycles and %s, culprits within %s",
		w.now().Sub(opening).Hours()/24, s.CycleCount, w.commits, w.suite.runs, len(w.reds), cycles, delay.Round(time.Minute), proved.Round(time.Minute))
	t.Logf("%d messages, %d proposed, %d merged, %d rejected, %d model calls, longest round %s, longest gap in observation %s",
		len(w.heard()), s.Totals.Proposed, s.Totals.Merged, s.Totals.Rejected, len(w.model.Requests()),
		w.suite.longestRound.Round(time.Minute), gap.Round(time.Minute))
}

// auditReds returns the most cycles and the longest time that a red head went unreported, and the longest wait for its culprit.
func (w *world) auditReds(log []state.Decision) (most int, longest, proved time.Duration) {
	messages := w.heard()
	for _, r := range w.reds {
		at := slices.IndexFunc(messages, func(m message) bool { return strings.HasPrefix(m.title, redTitle) && !m.at.Before(r.since) })
		if !assert.GreaterOrEqual(w.t, at, 0, "no message tells of the commit %s", r.commit) {
			continue
		}
		named := slices.IndexFunc(messages[at:], func(m message) bool { return strings.Contains(m.text, "Culprit: ") })
		if assert.GreaterOrEqual(w.t, named, 0, "no message names the commit %s", r.commit) {
			assert.Contains(w.t, messages[at+named].text, "Culprit: "+r.commit[:7])
			proved = max(proved, messages[at+named].at.Sub(r.since))
		}
		green := slices.IndexFunc(messages[at:], func(m message) bool { return m.title == "Recovered: the tests are green" })
		if assert.GreaterOrEqual(w.t, green, 0, "no message tells of the recovery from %s", r.commit) {
			w.t.Logf("%s: green again after %s", r.scene, messages[at+green].at.Sub(r.since).Round(time.Minute))
		}
		cycles := 0
		for _, d := range log {
			if d.StartedAt.After(r.since) && d.StartedAt.Before(messages[at].at) {
				cycles++
			}
		}
		assert.LessOrEqual(w.t, cycles, 2, "the head %s went unreported", r.commit)
		most, longest = max(most, cycles), max(longest, messages[at].at.Sub(r.since))
	}
	return most, longest, proved
}

var blame = regexp.MustCompile(`(?i)(?:culprit:|suspect:|broken by) ([0-9a-f]{7})`)

// auditBlame checks that no message names a commit that broke nothing.
func (w *world) auditBlame() {
	for _, m := range w.heard() {
		for _, named := range blame.FindAllStringSubmatch(m.text, -1) {
			assert.True(w.t, slices.ContainsFunc(w.reds, func(r red) bool { return strings.HasPrefix(r.commit, named[1]) }), "a false blame: %s", m.text)
		}
	}
}

// auditChanges checks that no work was proposed twice, and that nothing is left lying about.
func (w *world) auditChanges(s *state.State) {
	remedies := len(w.reds) + w.releases + s.Totals.Rejected // the revert follows a rejected fix
	if w.hub == nil {
		assert.LessOrEqual(w.t, s.Totals.Proposed, remedies)
		assert.Empty(w.t, w.repo.Git("branch", "--list", "auto/*"))
		assert.Empty(w.t, w.repo.Git("status", "--porcelain"))
		return
	}
	var pages []string
	for _, pull := range w.hub.Pulls() {
		if page := topic.FindString(pull.Title); page != "" {
			assert.NotContains(w.t, pages, page)
			pages = append(pages, page)
		}
	}
	assert.Len(w.t, w.hub.Pulls(), s.Totals.Proposed)
	assert.LessOrEqual(w.t, s.Totals.Proposed-len(pages), remedies)
	assert.Len(w.t, w.hub.Branches(), 1+s.Totals.Rejected, "only a pull request that a person closed keeps its branch, so that it can be reopened")
}
