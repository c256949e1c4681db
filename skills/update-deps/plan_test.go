package updatedeps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/forge"
)

var today = time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC)

func pkg(name string) deps.Package {
	return deps.Package{Ecosystem: deps.NPM, Dir: ".", Name: name, Version: "1.0.0", Direct: true}
}

func aged(version string, days int) deps.Release {
	return deps.Release{Version: version, At: today.AddDate(0, 0, -days)}
}

func newRun(memory Memory, fates engine.Fates) *run {
	r := &run{Input: Input{Now: today, Memory: memory, Fates: fates}, seen: map[string]time.Time{}}
	r.Project.Config = config.Default()
	return r
}

func planOf(found survey, memory Memory, fates engine.Fates) *plan {
	for _, n := range found.newer {
		found.locked = append(found.locked, n.Package)
	}
	r := newRun(memory, fates)
	return newPlan(found, r.Input, r.oldEnough)
}

func names(items []*item) (all []string) {
	for _, it := range items {
		all = append(all, it.Name+" "+it.To.Version)
	}
	return all
}

func advised(name string, fix deps.Release) vulnerable {
	return vulnerable{Vulnerable: deps.Vulnerable{Package: pkg(name), Advisories: []deps.Advisory{{ID: "TEST-1", Fixable: true}}}, fix: fix}
}

func TestAReleaseWithNoDateAgesFromItsFirstSight(t *testing.T) {
	first, undated := newRun(Memory{}, engine.Fates{}), deps.Release{Version: "1.1.0"}
	assert.False(t, first.oldEnough(pkg("a"), undated))
	for days, oldEnough := range map[int]bool{2: false, 3: true} {
		later := newRun(Memory{Seen: first.seen}, engine.Fates{})
		later.Now = today.AddDate(0, 0, days)
		assert.Equal(t, oldEnough, later.oldEnough(pkg("a"), undated))
		assert.Equal(t, first.seen, later.seen)
	}
}

func TestEachKindOfUpdateHasItsWay(t *testing.T) {
	p := planOf(survey{
		scan: state.ScanFound,
		newer: []deps.Newer{
			{Package: pkg("routine"), Minor: aged("1.1.0", 9), Major: aged("2.0.0", 9), Young: aged("2.1.0", 1)},
			{Package: pkg("leaky"), Minor: aged("1.5.0", 9)},
		},
		vulnerable: []vulnerable{advised("leaky", aged("1.0.1", 9)), advised("fresh", aged("1.0.1", 1))},
	}, Memory{}, engine.Fates{})
	assert.Equal(t, []string{"leaky 1.0.1"}, names(p.group(true)))
	assert.Equal(t, []string{"routine 1.1.0", "leaky 1.5.0"}, names(p.group(false)))

	report, memory := p.conclude(Group{})
	require.Len(t, report.Findings, 2)
	early, major := report.Findings[0], report.Findings[1]
	assert.Equal(t, []any{"Update fresh to 1.0.1, for TEST-1", true}, []any{early.Title, early.Held})
	assert.True(t, memory.Tasks[early.Source].Early)
	assert.Equal(t, []any{"Update routine to 2.0.0", false, state.UpdateUntried}, []any{major.Title, major.Held, major.Update})
	assert.Equal(t, "3 packages outdated, 2 vulnerable", report.Summary)
	require.Len(t, report.Alerts, 1)
	assert.Contains(t, report.Alerts[0].Detail, "approve its action")
}

func TestARejectedVersionStaysAwayFromLaterGroups(t *testing.T) {
	rejected := Group{Source: "patch:1", Updates: []deps.Update{{Package: pkg("a"), To: aged("1.1.0", 9)}, {Package: pkg("b"), To: aged("1.1.0", 9)}}}
	major := sourceOf(deps.Update{Package: pkg("c"), To: aged("2.0.0", 9)})
	found := survey{newer: []deps.Newer{
		{Package: pkg("a"), Minor: aged("1.1.0", 9)}, {Package: pkg("b"), Minor: aged("1.2.0", 5)}, {Package: pkg("c"), Major: aged("2.0.1", 5)},
	}}
	memory := Memory{Groups: []Group{rejected}}
	for range 2 {
		p := planOf(found, memory, engine.Fates{Barred: []string{rejected.Source, major}})
		assert.Equal(t, []string{"b 1.2.0"}, names(p.group(false)))
		var report state.Report
		report, memory = p.conclude(Group{})
		assert.Empty(t, report.Findings)
		assert.Equal(t, []string{major}, report.Standing)
	}
	assert.Len(t, planOf(found, memory, engine.Fates{}).group(false), 2, "until a person asks for it again")
}

func TestAnOpenChangeIsNeitherMadeAgainNorSuperseded(t *testing.T) {
	open := Group{Source: "patch:1", Updates: []deps.Update{{Package: pkg("a"), To: aged("1.1.0", 9)}}}
	repair := deps.Update{Package: pkg("b"), To: aged("1.1.0", 9)}
	memory := Memory{Groups: []Group{open}, Tasks: map[string]Task{sourceOf(repair): {Update: &repair}}}
	fates := engine.Fates{UnderWay: []string{open.Source, sourceOf(repair)}}
	p := planOf(survey{newer: []deps.Newer{{Package: pkg("a"), Minor: aged("1.2.0", 5)}, {Package: pkg("b"), Minor: aged("1.2.0", 5)}}}, memory, fates)
	assert.Empty(t, p.group(false))
	report, kept := p.conclude(Group{})
	assert.ElementsMatch(t, fates.UnderWay, report.Standing)
	assert.Equal(t, memory.Tasks, kept.Tasks)

	report, _ = planOf(survey{}, memory, fates).conclude(Group{})
	assert.NotContains(t, report.Standing, open.Source, "someone else has made those updates")
}

func TestAGuiltyReleaseIsNotTriedAgainButTheNextIs(t *testing.T) {
	memory := Memory{Breaking: map[string]Breakage{releaseKey(pkg("a"), "1.1.0"): {Summary: "it breaks adds"}}}
	p := planOf(survey{newer: []deps.Newer{{Package: pkg("a"), Minor: aged("1.1.0", 9)}}}, memory, engine.Fates{})
	assert.Empty(t, p.group(false))
	report, kept := p.conclude(Group{})
	assert.Equal(t, state.UpdateFailing, report.Findings[0].Update)
	assert.Equal(t, []string{"a 1.0.0 → 1.1.0: held back: it breaks adds"}, report.Updates.Lines())
	assert.Equal(t, memory.Breaking, kept.Breaking)

	assert.Len(t, planOf(survey{newer: []deps.Newer{{Package: pkg("a"), Minor: aged("1.1.1", 4)}}}, memory, engine.Fates{}).group(false), 1)
}

func TestOnlyWhatWasCheckedWholeIsUpToDate(t *testing.T) {
	for summary, found := range map[string]survey{
		"up to date, no advisory":      {scan: state.ScanClean},
		"advisories unknown":           {scan: state.ScanUnknown, failures: []string{"osv-scanner is not installed"}},
		"not all checked, no advisory": {scan: state.ScanClean, failures: []string{"npm is not installed"}, partial: true},
	} {
		report, _ := planOf(found, Memory{}, engine.Fates{}).conclude(Group{})
		assert.Equal(t, summary, report.Summary)
		assert.Len(t, report.Alerts, len(found.failures))
		assert.Equal(t, found.partial, report.Partial)
	}
}

func TestABotsPullRequestIsTakenOverOnce(t *testing.T) {
	pull := func(title string) survey {
		return survey{pulls: []redPull{{BotPull: forge.BotPull{Number: 7, Title: title}}}}
	}
	report, memory := planOf(pull("Update a to 1.1.0"), Memory{}, engine.Fates{}).conclude(Group{})
	require.Len(t, report.Findings, 1)
	assert.True(t, report.Findings[0].Approved)

	report, _ = planOf(pull("Update a to 1.2.0"), memory, engine.Fates{UnderWay: []string{report.Findings[0].Source}}).conclude(Group{})
	assert.Empty(t, report.Findings)
}

func TestAGroupsTitleHasTheVersionThatWasReached(t *testing.T) {
	asked := []deps.Update{{Package: pkg("a"), To: aged("1.0.1", 9)}}
	g := newGroup(asked, []deps.Update{{Package: pkg("a"), To: aged("1.0.2", 8)}}, today)
	assert.Equal(t, "Update a to 1.0.2", g.Title)
	assert.Equal(t, asked, g.Updates, "by which a rejection is remembered")
}

func TestMajorsThatMustMoveTogetherAreOneAction(t *testing.T) {
	found := survey{newer: []deps.Newer{{Package: pkg("@lint/parser"), Major: aged("2.0.0", 9)}, {Package: pkg("@lint/plugin"), Major: aged("2.0.0", 9)}}}
	report, memory := planOf(found, Memory{}, engine.Fates{}).conclude(Group{})
	require.Len(t, report.Findings, 1)
	source := report.Findings[0].Source
	assert.Equal(t, "Update @lint/parser to 2.0.0, with 1 other package", report.Findings[0].Title)
	assert.Len(t, memory.Tasks[source].updates(), 2)
	assert.Equal(t, "@lint/plugin 1.0.0 → 2.0.0: a major update that moves with @lint/parser", report.Updates.Lines()[1])

	found.newer = append([]deps.Newer{{Package: pkg("@lint/core"), Major: aged("2.0.0", 9)}}, found.newer...)
	for _, fates := range []engine.Fates{{UnderWay: []string{source}}, {Barred: []string{source}}} {
		report, kept := planOf(found, memory, fates).conclude(Group{})
		assert.Empty(t, report.Findings, "not even for one that has joined them since")
		assert.Equal(t, memory.Tasks, kept.Tasks, "`ooda approve` can take it up again")
	}
}

func TestABuildRequirementIsOnlyReported(t *testing.T) {
	build := deps.Update{Package: deps.Package{Ecosystem: deps.PyPI, Dir: ".", Name: "flit-core", Version: "<4"}, To: aged("4.0.0", 9)}
	p := planOf(survey{build: []deps.Update{build}}, Memory{}, engine.Fates{})
	assert.Empty(t, p.group(false))
	report, _ := p.conclude(Group{})
	assert.Empty(t, report.Findings)
	assert.Contains(t, report.Updates.Lines()[0], "flit-core <4 → 4.0.0: held back: ")
}
