package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

const (
	health   = "service_health"
	coverage = "test_coverage"
	backlog  = "backlog"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// rig plays the workflows' part: it feeds events to a state and moves the clock.
type rig struct {
	*state.State
	cfg     config.Config
	now     time.Time
	head    string
	changes int
}

// newRig starts a project at the highest level that never halts for being quiet.
func newRig(edits ...func(*config.Config)) *rig {
	r := &rig{State: &state.State{Project: "shop"}, cfg: config.Default(), now: noon}
	r.cfg.ProgressiveComplexity.CurrentLevel = config.Autonomous
	r.cfg.Saturation.AutoHalt, r.cfg.Notifications.Webhook.URL = false, "$HOOK"
	r.configure(edits...)
	return r
}

func (r *rig) configure(edits ...func(*config.Config)) {
	for _, edit := range edits {
		edit(&r.cfg)
	}
	r.apply(state.Event{Folder: &state.FolderStatus{Policy: new(PolicyOf(r.cfg, 0)), Halted: r.Halt.File}})
}

func (r *rig) apply(e state.Event) {
	e.At = r.now
	Apply(r.State, e)
}

func (r *rig) survey() Observation {
	o := UsableDomains(r.cfg, func(string) string { return "" })
	o.Head = r.head
	return o
}

func (r *rig) choose() state.Choice {
	scoring := r.ForScoring()
	return Decide(&scoring, r.cfg, r.survey(), r.now)
}

func (r *rig) scoreOf(domain string) state.Score {
	scores := r.choose().Scores
	if at := slices.IndexFunc(scores, func(s state.Score) bool { return s.Domain == domain }); at >= 0 {
		return scores[at]
	}
	return state.Score{}
}

func (r *rig) begin() {
	r.apply(state.Event{Began: true})
	r.apply(state.Event{Oriented: new(Orient(r.State, r.cfg, r.survey()))})
}

func (r *rig) end(d state.Decision) {
	r.apply(state.Event{Ended: &d})
	r.now = r.now.Add(r.Policy.Interval)
}

// win runs a cycle in which a domain wins, whatever its score, and its skill hands in a report.
func (r *rig) win(domain string, report state.Report) {
	r.winWith(state.Reported{Domain: domain, Report: report})
}

func (r *rig) winWith(reported state.Reported) {
	r.begin()
	choice := r.choose()
	choice.Domain, reported.Skill = reported.Domain, r.cfg.Domains[reported.Domain].PrimarySkill
	reported.Cascades, reported.Report = Cascades(r.cfg, reported.Domain, reported.Report.Events), TrimReport(reported.Report)
	r.apply(state.Event{Reported: &reported})
	r.end(state.Decision{Choice: choice, Result: state.Succeeded, Runs: []state.Run{{Skill: reported.Skill, Domain: reported.Domain}}})
}

// turn runs a cycle that goes to the real winner, whose skill finds nothing new, and returns the winner.
func (r *rig) turn(result state.Result) string {
	r.begin()
	choice := r.choose()
	if choice.Domain == state.Implementation {
		r.request(choice.Action)
	}
	r.end(state.Decision{Choice: choice, Result: result})
	return choice.Domain
}

func (r *rig) changeID() string {
	r.changes++
	return fmt.Sprintf("c%07d", r.changes)
}

func (r *rig) request(action string) string {
	id := r.changeID()
	r.apply(state.Event{Requested: &state.ChangeRequest{Change: id, Skill: DevCycle, Action: action}})
	return id
}

// work runs a cycle that asks for a change to an action, and returns the id that the change would have.
func (r *rig) work(action string) string {
	r.begin()
	id := r.request(action)
	r.end(state.Decision{Choice: state.Choice{Domain: state.Implementation}, Result: state.Succeeded})
	return id
}

// move sends a change's next report.
func (r *rig) move(id string, edit func(*state.Change)) {
	c := r.Change(id).Change
	c.Seq++
	edit(&c)
	r.apply(state.Event{Progress: &c})
}

func (r *rig) finish(id string, outcome state.Outcome) {
	r.move(id, func(c *state.Change) {
		c.Stage, c.Outcome, c.Turn = state.Done, outcome, state.TurnRequest{}
		if outcome == state.Merged || outcome == state.Reverted {
			c.Commit = "commit-" + id
		}
	})
}

func (r *rig) askTurn(id string, want, least units.Money) {
	r.move(id, func(c *state.Change) {
		c.Turn = state.TurnRequest{ID: fmt.Sprint(id, ".", c.Seq), Paid: true, Want: want, Least: least, From: c.Spent}
	})
}

func (r *rig) spend(id string, cost units.Money) {
	r.move(id, func(c *state.Change) { c.Turn, c.Spent = state.TurnRequest{}, c.Spent+cost })
}

func (r *rig) say(id string, approved bool, reason string) state.Note {
	r.apply(state.Event{Answer: &state.Answer{ID: id, Approved: approved, Reason: reason}})
	return r.lastNote()
}

func (r *rig) order(text string) state.Note {
	r.apply(state.Event{Task: &text})
	return r.lastNote()
}

func (r *rig) lastNote() state.Note { return r.Notes[len(r.Notes)-1] }

// ids lists the actions that have a status.
func (r *rig) ids(status state.ActionStatus) (ids []string) {
	for _, a := range r.Actions {
		if a.Status == status {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

func (r *rig) notices() (titles []string) {
	for _, n := range r.Outbox {
		titles = append(titles, n.Title)
	}
	return titles
}

// found is a report with one finding, of RICE 100, for each title.
func found(titles ...string) (report state.Report) {
	for _, title := range titles {
		report.Findings = append(report.Findings, state.Finding{Title: title, Reach: 1, Impact: 1, Confidence: 1, Effort: 1})
	}
	return report
}

func sourced(origin state.Origin) state.Report {
	report := found("Work on " + origin.Source)
	report.Findings[0].Origin = origin
	return report
}

func numbered(n int) (titles []string) {
	for i := range n {
		titles = append(titles, fmt.Sprint("job ", i))
	}
	return titles
}

func alerting(severity state.Severity, subject string) state.Report {
	return state.Report{Alerts: []state.Alert{{Severity: severity, Type: "trouble", Subject: subject}}}
}

func redTests(source string) state.Report {
	report := sourced(state.Origin{Source: source, MendsTests: true})
	report.Alerts = []state.Alert{{Severity: state.Warning, Type: state.AlertTestsRed, Subject: source}}
	report.Verdict = state.Red
	return report
}

func withDomains(weights map[string]float64) func(*config.Config) {
	return func(cfg *config.Config) {
		cfg.Domains = map[string]config.Domain{}
		for name, weight := range weights {
			cfg.Domains[name] = config.Domain{Weight: weight, PrimarySkill: name, Enabled: true, Status: config.StatusActive}
		}
	}
}

func atLevel(level int) func(*config.Config) {
	return func(cfg *config.Config) { cfg.ProgressiveComplexity.CurrentLevel = level }
}

func withRollback(cfg *config.Config) { cfg.Safety.EnableRollback = true }

func everyMinute(cfg *config.Config) { cfg.Safety.MinCycleInterval = 1 }
