package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

func TestWhatAnUpdateWaitsFor(t *testing.T) {
	s := &state.State{Policy: PolicyOf(config.Default(), 0), NoAuthor: "there is no model"}
	s.Policy.Level = config.Autonomous
	untried, failing := state.Action{Origin: state.Origin{Update: state.UpdateUntried}}, state.Action{Origin: state.Origin{Update: state.UpdateFailing}}
	assert.Empty(t, WhyBlocked(s, untried), "it may pass as it is")
	assert.Equal(t, s.NoAuthor, WhyBlocked(s, failing))

	s.Actions = []state.Action{{Skill: UpdateDeps, Status: state.InProgress, Origin: state.Origin{Source: EditSource + "1"}}}
	assert.Equal(t, "the change with the routine updates goes first", WhyBlocked(s, untried))
}

// vulnerableRig has run update-deps, which found a vulnerable package and queued its fix.
func vulnerableRig() (*rig, state.Reported) {
	r := newRig(func(cfg *config.Config) {
		cfg.Domains["updates"] = config.Domain{PrimarySkill: UpdateDeps, Enabled: true, Status: config.StatusActive, Weight: 0.4, MinInterval: 24}
	})
	found := state.Reported{Domain: "updates", Skill: UpdateDeps, Report: state.Report{
		Alerts:   []state.Alert{{Severity: state.Warning, Type: "vulnerable", Detail: "1 vulnerable package"}},
		Findings: []state.Finding{{Title: "Update a", Reach: 1, Impact: 1, Confidence: 1, Origin: state.Origin{Source: "update:a", Update: state.UpdateUntried}}},
	}}
	r.winWith(found)
	return r, found
}

func (r *rig) updatesGate() string {
	return scoreDomain(new(r.ForScoring()), r.cfg, r.survey(), "updates", r.now).Gate
}

func TestAMergedUpdateSetsTheWarningAsideUntilTheNextScan(t *testing.T) {
	r, found := vulnerableRig()
	assert.Contains(t, r.forYou(), "1 vulnerable package")
	assert.NotEmpty(t, r.updatesGate())

	r.fixWith(state.Merged)
	assert.NotContains(t, r.forYou(), "vulnerable")
	assert.Empty(t, r.updatesGate())
	assert.Contains(t, StatusOf(r.State, r.now.Add(patience)).ForYou, "update-deps reports: 1 vulnerable package. Look into it; it clears once update-deps no longer finds it.")

	r.winWith(found)
	assert.Contains(t, r.forYou(), "1 vulnerable package", "the scan still finds it")
	assert.Equal(t, 1, r.told("Warning in updates"))
}

func TestRecheckMakesUpdatesDueOnce(t *testing.T) {
	r, found := vulnerableRig()
	r.now = r.now.Add(time.Minute)
	r.apply(state.Event{Rechecked: &state.Rechecked{}})
	assert.Empty(t, r.updatesGate())
	r.winWith(found)
	assert.NotEmpty(t, r.updatesGate())
}

func TestAQueuedGroupIsNotCalledAChange(t *testing.T) {
	s := &state.State{Actions: []state.Action{{ID: "a5", Status: state.Pending, Origin: state.Origin{Source: EditSource + "1"}}}}
	u := &state.Updates{Packages: []state.Dependency{{Source: EditSource + "1", Why: "it went into this run's change"}}}
	RefreshUpdates(s, u)
	assert.Equal(t, "its group waits in the queue, as a5", u.Packages[0].Why)
}

func TestTheStatusOfAnUpdateFollowsItsChange(t *testing.T) {
	for outcome, why := range map[state.Outcome]string{
		state.Merged: "its change has merged since this check", state.Rejected: "held back: its change was rejected or given up",
	} {
		r, _ := vulnerableRig()
		u := &state.Updates{CheckedAt: r.now.Add(-time.Minute), Packages: []state.Dependency{{Source: "update:a", Why: "open"}, {Source: "update:b", Why: "open"}}}
		r.fixWith(outcome)
		RefreshUpdates(r.State, u)
		assert.Equal(t, []string{why, "open"}, []string{u.Packages[0].Why, u.Packages[1].Why})
	}
}
