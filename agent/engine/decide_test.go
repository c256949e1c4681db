package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/state"
)

func TestStalenessGrowsWithTheLogOfTheHours(t *testing.T) {
	for since, want := range map[time.Duration]float64{
		0: 0, 30 * time.Minute: 1.178, 4 * time.Hour: 6.931, 24 * time.Hour: 19.459, 168 * time.Hour: 37.612, -time.Hour: 0,
	} {
		r := newRig(withDomains(map[string]float64{"one": 1, "half": 0.5}))
		r.Domains = map[string]state.Domain{"one": {LastRun: noon.Add(-since)}, "half": {LastRun: noon.Add(-since)}}
		assert.Equal(t, want, r.scoreOf("one").Staleness, since)
		assert.InDelta(t, want/2, r.scoreOf("half").Staleness, 0.001, since)
	}
}

func TestScoreIsTheSumOfItsTerms(t *testing.T) {
	r := newRig(withDomains(map[string]float64{"one": 1}), func(cfg *config.Config) {
		d := cfg.Domains["one"]
		d.MissionAlignment = 0.5
		cfg.Domains["one"] = d
	})
	assert.Zero(t, r.scoreOf("one").Mission, "alignment counts only with a mission")
	r.cfg.Mission = "ship"
	assert.Equal(t, state.Score{
		Domain: "one", Hours: 168, Staleness: 37.612, Balance: 5, Confidence: 0.14, Mission: 3, Total: 45.752,
	}, r.scoreOf("one"))
}

func TestAlertBonus(t *testing.T) {
	for _, c := range []struct {
		severity state.Severity
		since    time.Duration
		want     float64
	}{
		{state.Warning, time.Hour, 1.25}, {state.Warning, 4 * time.Hour, 5}, {state.Warning, 9 * time.Hour, 5},
		{state.Critical, 0, 5}, {state.Info, 9 * time.Hour, 0},
	} {
		r := newRig()
		r.win(health, alerting(c.severity, "a"))
		r.now = noon.Add(c.since)
		assert.Equal(t, c.want, r.scoreOf(health).Alert, c)
	}
}

func TestThreeWinsAcknowledgeAWarningUntilItChanges(t *testing.T) {
	r := newRig()
	winTimes := func(n int, report state.Report) {
		for range n {
			r.win(health, report)
		}
	}
	winTimes(1+2, alerting(state.Warning, "a"))
	r.win(backlog, state.Report{})
	winTimes(2, alerting(state.Warning, "a"))
	assert.Positive(t, r.scoreOf(health).Alert, "another domain's win breaks the row")
	winTimes(1, alerting(state.Warning, "a"))
	assert.Zero(t, r.scoreOf(health).Alert)
	assert.Len(t, r.Alerts, 1, "it is still shown")
	winTimes(1, alerting(state.Warning, "b"))
	assert.Positive(t, r.scoreOf(health).Alert)
	winTimes(10, alerting(state.Critical, "b"))
	assert.Equal(t, 5.0, r.scoreOf(health).Alert)
	assert.False(t, r.Domain(health).Acknowledged)
}

func TestBalance(t *testing.T) {
	r := newRig(withDomains(map[string]float64{"a": 1, "b": 1, "c": 1, "d": 1, "e": 1}))
	for _, domain := range []string{"a", "b", "a", "c"} {
		r.win(domain, state.Report{})
	}
	assert.Equal(t, -1.5, r.scoreOf("a").Balance)
	assert.Equal(t, 1.0, r.scoreOf("e").Balance)
}

func TestTiesGoToFewerRunsThenWeightThenName(t *testing.T) {
	r := newRig(withDomains(map[string]float64{"a": 9, "b": 1, "c": 2, "d": 2}), func(cfg *config.Config) { cfg.Scoring = config.Scoring{} })
	r.Domains = map[string]state.Domain{"a": {Runs: 1, Confidence: 70}}
	var order []string
	for _, score := range r.choose().Scores {
		require.Equal(t, 0.14, score.Total)
		order = append(order, score.Domain)
	}
	assert.Equal(t, []string{"c", "d", "b", "a"}, order)
}

func TestThereIsNoMinimumScore(t *testing.T) {
	r := newRig(withDomains(map[string]float64{"a": 0}))
	r.Memos = []state.Memo{{Domain: "a", Delta: -50, Until: 9}}
	assert.Equal(t, "a", r.choose().Domain)
}

func TestMinIntervalGatesADomain(t *testing.T) {
	r := newRig(func(cfg *config.Config) {
		cfg.Domains = map[string]config.Domain{"a": {PrimarySkill: "a", Enabled: true, Status: config.StatusActive, MinInterval: 1}}
	})
	assert.Equal(t, []string{"a", "", "a"}, []string{r.turn(state.Succeeded), r.turn(state.Idle), r.turn(state.Succeeded)})
}

func TestLevelsPutTheHeaviestUsableDomainsInPlay(t *testing.T) {
	for _, c := range []struct {
		level         int
		unfit         string
		want, leftOut []string
	}{
		{0, "", []string{health}, []string{coverage, backlog}},
		{0, "scan-health", []string{coverage}, []string{health, backlog}},
		{1, "", []string{health, coverage}, []string{backlog}},
		{1, "check-tests", []string{health, backlog}, []string{coverage}},
		{2, "", []string{health, coverage, backlog}, nil},
		{3, "", []string{health, coverage, backlog}, nil},
	} {
		cfg := newRig(atLevel(c.level)).cfg
		cfg.Domains["off"] = config.Domain{Weight: 9, PrimarySkill: "x", Status: config.StatusActive}
		cfg.Domains["spare"] = config.Domain{Weight: 9, PrimarySkill: "x", Enabled: true, Status: "available"}
		o := UsableDomains(cfg, func(skill string) string { return map[string]string{c.unfit: "it lacks something"}[skill] })
		var leftOut []string
		for _, out := range o.LeftOut {
			assert.NotEmpty(t, out.Why)
			leftOut = append(leftOut, out.Domain)
		}
		assert.Equal(t, c.want, o.Domains, c)
		assert.Equal(t, c.leftOut, leftOut, c)
	}
}

func TestWhyNotAllowed(t *testing.T) {
	reader, writer := contracts.Contract{Name: "scan-health", ReadOnly: true}, contracts.Contract{Name: DevCycle}
	stranger := contracts.Contract{Name: "lint", ReadOnly: true}
	same := func(*config.Config) {}
	for name, c := range map[string]struct {
		edit    func(*config.Config)
		skill   contracts.Contract
		cycle   int
		refusal string
	}{
		"a reader at once":      {atLevel(0), reader, 1, ""},
		"a writer":              {same, writer, 2, ""},
		"the first cycle":       {same, writer, 1, "first cycle"},
		"unless that is off":    {func(cfg *config.Config) { cfg.Safety.FirstCycleObserveOnly = false }, writer, 1, ""},
		"level 2":               {atLevel(2), writer, 2, "level 2"},
		"implementation is off": {func(cfg *config.Config) { cfg.Implementation.Enabled = false }, writer, 2, "implementation.enabled"},
		"not on the list":       {same, stranger, 2, "skill_allowlist"},
		"an empty list":         {func(cfg *config.Config) { cfg.Safety.SkillAllowlist = nil }, stranger, 2, ""},
		"deprecated":            {same, contracts.Contract{Name: "scan-health", ReadOnly: true, Deprecated: true}, 2, "deprecated"},
	} {
		refusal := WhyNotAllowed(newRig(c.edit).cfg, c.skill, c.cycle)
		assert.Contains(t, refusal, c.refusal, name)
		assert.Equal(t, c.refusal == "", refusal == "", name)
	}
}

func TestAnUntestedHeadCountsAsNeverRunButCannotTakeEveryCycle(t *testing.T) {
	r := newRig()
	r.head = "old"
	for _, domain := range []string{health, backlog, coverage} {
		r.win(domain, state.Report{Commit: "old", Verdict: state.Green})
	}
	assert.Equal(t, 0.5, r.scoreOf(coverage).Hours)
	r.head = "new"
	assert.Equal(t, 168.0, r.scoreOf(coverage).Hours)
	wins := map[string]int{}
	for range 100 {
		wins[r.turn(state.Skipped)]++
	}
	assert.GreaterOrEqual(t, wins[coverage], 45)
	assert.GreaterOrEqual(t, wins[backlog], 3)
}

func TestImplementationScore(t *testing.T) {
	r := newRig()
	assert.Empty(t, r.scoreOf(state.Implementation).Domain, "absent with no work")
	r.win(backlog, found(numbered(2)...))
	r.now = noon.Add(10 * time.Hour)
	assert.Equal(t, state.Score{
		Domain: state.Implementation, Hours: 10, Pending: 4, Age: 1, RICE: 1, Confidence: 0.14, Total: 6.14,
	}, r.scoreOf(state.Implementation))

	for range 2 {
		r.win(backlog, found(numbered(5)...))
	}
	assert.Zero(t, r.scoreOf(state.Implementation).PassedOver)
	r.win(health, state.Report{})
	r.now = noon.Add(100 * time.Hour)
	assert.Equal(t, state.Score{
		Domain: state.Implementation, Hours: 100, Pending: 6, Age: 4.8, RICE: 1, Confidence: 0.14, PassedOver: 5, Total: 16.94,
	}, r.scoreOf(state.Implementation))

	r.work("a1")
	score := r.scoreOf(state.Implementation)
	assert.Equal(t, []float64{-3, 0}, []float64{score.OpenChange, score.PassedOver})
	r.configure(atLevel(2))
	assert.Empty(t, r.scoreOf(state.Implementation).Domain, "absent below the highest level")
}

func TestImplementationCountsOnlyWhatMayBeWorkedOn(t *testing.T) {
	r := newRig()
	r.win(backlog, sourced(state.Origin{Source: "issue:1", Held: true}))
	assert.Empty(t, r.scoreOf(state.Implementation).Domain)
	r.say("a1", true, "")
	assert.Equal(t, "a1", r.choose().Action, "it beats domains that have never run")
	o := r.survey()
	o.NoWriting = "there is no model"
	choice := Decide(r.State, r.cfg, o, r.now)
	assert.Equal(t, health, choice.Domain)
	assert.Contains(t, choice.LeftOut, state.LeftOut{Domain: state.Implementation, Why: o.NoWriting})
}

func TestImplementationNeverWinsThreeInARow(t *testing.T) {
	for between, weights := range map[string]map[string]float64{"a": {"a": 1}, "": {}} {
		r := newRig(withDomains(weights), func(cfg *config.Config) { cfg.Safety.MaxOpenPRs = 9 })
		var winners []string
		for _, text := range numbered(6) {
			r.order(text)
		}
		for range 5 {
			winners = append(winners, r.turn(state.Succeeded))
		}
		const it = state.Implementation
		assert.Equal(t, []string{it, it, between, it, it}, winners)
	}
}

func TestContrarianMemoLiftsTheLeastPickedForThreeCycles(t *testing.T) {
	r := newRig()
	for _, domain := range []string{health, health, health, health, health, health, health, coverage, coverage} {
		r.win(domain, state.Report{})
	}
	var bonuses []float64
	for range 4 {
		r.win(health, state.Report{})
		for _, score := range r.Log[len(r.Log)-1].Scores {
			if score.Domain == backlog {
				bonuses = append(bonuses, score.Memo)
			}
		}
	}
	assert.Equal(t, []float64{1, 1, 1, 0}, bonuses)
	memo := r.Memos[len(r.Memos)-1]
	assert.Equal(t, "contrarian", memo.Type)
	assert.Contains(t, memo.Message, "service_health took 7 of the last 9 cycles")
}

func TestNoDomainIsStarved(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		weights := map[string]float64{}
		for i := range 2 + random.IntN(6) {
			weights[fmt.Sprint("d", i)] = 0.3 + 1.7*random.Float64()
		}
		r := newRig(withDomains(weights))
		r.win("d0", alerting(state.Critical, "for ever"))
		last := map[string]int{}
		for cycle := range 400 {
			last[r.turn(state.Skipped)] = cycle
			for name := range weights {
				require.Less(t, cycle-last[name], 200, "seed %d, %s of %v", seed, name, weights)
			}
		}
	}
}
