package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/state"
)

func TestChain(t *testing.T) {
	cfg := config.Default()
	cfg.Domains["own"] = config.Domain{Chain: []string{"always"}}
	skill := contracts.Contract{Triggers: []contracts.Trigger{{Target: "fired", Condition: "new_failures >= 1"}}}
	failures := func(n float64) contracts.Fields { return contracts.Fields{"new_failures": contracts.Number(n)} }
	assert.Equal(t, []string{"always", "fired"}, Chain(cfg, "own", skill, failures(1), 0))
	assert.Equal(t, []string{"always"}, Chain(cfg, "own", skill, failures(0), 0))
	assert.Equal(t, []string{"always"}, Chain(cfg, "own", skill, nil, 0))
	assert.Equal(t, []string{"fired"}, Chain(cfg, "own", skill, failures(1), 2))
	assert.Empty(t, Chain(cfg, "own", skill, failures(1), 3))

	assert.Equal(t, coverage, DomainOf(cfg, []string{health, coverage}, CheckTests, health))
	assert.Equal(t, health, DomainOf(cfg, []string{health, coverage}, DevCycle, health))
	assert.Equal(t, health, DomainOf(cfg, []string{health, coverage}, "lint", health))
	assert.Equal(t, health, DomainOf(cfg, []string{health}, CheckTests, health), "the alerts of a domain out of play are dropped")
}

func TestCycleResult(t *testing.T) {
	ok, skip, bad := state.Run{Result: state.Succeeded}, state.Run{Result: state.Skipped}, state.Run{Result: state.Errored}
	for _, c := range []struct {
		runs []state.Run
		want state.Result
	}{
		{nil, state.Idle}, {[]state.Run{ok, skip}, state.Succeeded}, {[]state.Run{skip}, state.Skipped}, {[]state.Run{ok, bad}, state.Errored},
	} {
		result, _ := CycleResult(c.runs)
		assert.Equal(t, c.want, result)
	}
}

func TestAChainToDevCycleBelowTheHighestLevelOnlyQueues(t *testing.T) {
	r := newRig(atLevel(2))
	r.win(coverage, redTests("tests:1"))
	r.work("a1")
	assert.Equal(t, []string{"a1"}, r.ids(state.Pending))
	assert.Empty(t, r.Changes)
}

func TestCascadeGivesEachAffectedDomainOneBonusUntilItRuns(t *testing.T) {
	r := newRig(func(cfg *config.Config) {
		cfg.DomainDependencies = map[string]config.Dependency{
			health: {DependsOn: []string{coverage, backlog}, CascadeEvents: []string{"outage", "slow"}},
		}
	})
	r.win(health, state.Report{Events: []string{"unlisted"}})
	r.win(backlog, state.Report{Events: []string{"outage"}})
	assert.Empty(t, r.Cascades)

	r.win(health, state.Report{Events: []string{"outage", "slow"}})
	bonuses := func() []float64 {
		return []float64{r.scoreOf(health).Cascade, r.scoreOf(coverage).Cascade, r.scoreOf(backlog).Cascade}
	}
	assert.Equal(t, []float64{0, 3, 3}, bonuses())
	r.win(coverage, state.Report{})
	assert.Equal(t, []float64{0, 0, 3}, bonuses())
	r.win(backlog, state.Report{})
	assert.Empty(t, r.Cascades)

	r.apply(state.Event{Cascade: &Cascades(r.cfg, health, []string{"slow"})[0]})
	assert.Equal(t, []float64{0, 3, 3}, bonuses())
	r.apply(state.Event{Cascade: &state.Cascade{}})
	assert.True(t, r.lastNote().Refused)
}

func TestCascadesStopAtTheDepthLimit(t *testing.T) {
	r := newRig(func(cfg *config.Config) {
		cfg.DomainDependencies = map[string]config.Dependency{
			health:  {DependsOn: []string{backlog}, CascadeEvents: []string{"ping"}},
			backlog: {DependsOn: []string{health}, CascadeEvents: []string{"ping"}},
		}
	})
	var open []int
	for _, domain := range []string{health, backlog, health, backlog} {
		r.win(domain, state.Report{Events: []string{"ping"}})
		open = append(open, len(r.Cascades))
	}
	assert.Equal(t, []int{1, 1, 1, 0}, open)
}

func TestAlertsGoWithTheSkillThatRaisedThem(t *testing.T) {
	r := newRig()
	r.win(health, alerting(state.Critical, "a"))
	r.win(backlog, state.Report{})
	r.begin()
	r.end(state.Decision{Choice: state.Choice{Domain: health}, Result: state.Skipped})
	assert.True(t, r.Critical())
	r.cfg.Domains[health] = config.Domain{PrimarySkill: "another", Enabled: true, Status: config.StatusActive}
	r.win(health, state.Report{})
	assert.Empty(t, r.Alerts)
}

func TestRedStandsThroughARunThatCouldNotTellAndAFloodOfAlerts(t *testing.T) {
	r := newRig(withDomains(map[string]float64{coverage: 1, "a": 1, "b": 1, "c": 1, "d": 1}))
	r.win(coverage, redTests("tests:1"))
	r.win(coverage, state.Report{Partial: true})
	var flood state.Report
	for _, subject := range numbered(reportAlerts) {
		flood.Alerts = append(flood.Alerts, alerting(state.Critical, subject).Alerts...)
	}
	for _, domain := range []string{"a", "b", "c", "d"} {
		r.win(domain, flood)
	}
	assert.True(t, r.Red())
	assert.Equal(t, []string{"a1"}, r.ids(state.Pending))
	r.win(coverage, state.Report{Verdict: state.Green})
	assert.False(t, r.Red())
	assert.Contains(t, r.notices(), "Recovered: the tests are green")
}
