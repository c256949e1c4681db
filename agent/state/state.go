// Package state is what a project remembers: plain data. Package engine holds
// the rules that change it, and package store the files that mirror it.
//
// Every list has a cap, and nothing here holds a secret or an absolute path,
// because the whole State travels through Temporal's history.
package state

import (
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
)

// Implementation is the domain that turns queued actions into changes.
const Implementation = "implementation"

// State is everything that a Project workflow owns.
type State struct {
	Project    string `json:"project"`
	Repository string `json:"repository,omitempty"` // tells two repositories of one name apart
	Policy     Policy `json:"policy"`
	Problem    string `json:"problem,omitempty"`    // why work is paused, such as a broken config
	Unaccepted string `json:"unaccepted,omitempty"` // why nothing is written or spent, though watching goes on
	Halt       Halt   `json:"halt,omitzero"`

	Position Position `json:"position,omitzero"`

	CycleCount int           `json:"cycle_count"` // cycles that have ended
	LastCycle  time.Time     `json:"last_cycle,omitzero"`
	Running    *RunningCycle `json:"running,omitempty"`
	Quiet      int           `json:"quiet_cycles,omitempty"`
	Failures   int           `json:"skill_errors,omitempty"`
	Picks      []string      `json:"recent_picks,omitempty"` // winning domains, oldest first
	Streak     int           `json:"streak,omitempty"`       // cycles in a row that the last of them has won, up to now

	Branch      Branch         `json:"default_branch,omitzero"`
	Rechecks    []Recheck      `json:"rechecks,omitempty"` // not answered yet, oldest first
	RecheckedAt time.Time      `json:"rechecked_at,omitzero"`
	Search      *Search        `json:"search,omitempty"`
	Deferred    *ChangeRequest `json:"deferred,omitempty"` // by a cycle, until the search has ended
	Incident    *Incident      `json:"incident,omitempty"`
	Told        Told           `json:"told,omitzero"`
	Flaky       []Flake        `json:"flaky,omitempty"`     // the worst few; check-tests remembers all
	NoAuthor    string         `json:"no_author,omitempty"` // why the last cycle could have started only a revert or a pin

	Domains  map[string]Domain `json:"domains,omitempty"`
	Alerts   []ActiveAlert     `json:"alerts,omitempty"`
	Memos    []Memo            `json:"memos,omitempty"`
	Cascades []Cascade         `json:"cascades,omitempty"`

	Actions     []Action     `json:"actions,omitempty"`
	ActionCount int          `json:"action_count,omitempty"`
	Passed      int          `json:"cycles_passed_over,omitempty"` // other domains' wins while work was pending
	Barred      []BarredWork `json:"barred,omitempty"`

	Changes     []TrackedChange `json:"changes,omitempty"`
	Merges      []Merge         `json:"merges,omitempty"`
	Checkpoints []Checkpoint    `json:"checkpoints,omitempty"`
	Rollback    *Rollback       `json:"rollback,omitempty"`

	Ledger  Ledger     `json:"ledger,omitzero"`
	Totals  Totals     `json:"totals,omitzero"`
	Log     []Decision `json:"decision_log,omitempty"`
	Learned []string   `json:"learned,omitempty"` // since the last card
	Notes   []Note     `json:"notes,omitempty"`
	Outbox  []Notice   `json:"outbox,omitempty"`
	Serial  int        `json:"serial,omitempty"`  // numbers notes and notices
	Journal []Entry    `json:"journal,omitempty"` // until they are written

	Failing     []FailingSkill `json:"failing,omitempty"`
	ToldOf      []string       `json:"told_of,omitempty"` // the keys of the needs that have had their message
	Undelivered *Undelivered   `json:"undelivered,omitempty"`
	DigestAt    time.Time      `json:"digest_at,omitzero"` // where the next digest begins
	WokeAt      time.Time      `json:"woke_at,omitzero"`   // the last resume, start of a worker or edit of the config
}

// Policy is the part of the config that the Project needs between cycles.
type Policy struct {
	Level         int               `json:"level"`
	Interval      time.Duration     `json:"interval_ns"`
	LockTimeout   time.Duration     `json:"lock_timeout_ns"`
	Cost          config.Cost       `json:"cost"`
	CycleCap      units.Money       `json:"cycle_cap_usd,omitempty"` // what one cycle's model skills may spend
	Confidence    config.Confidence `json:"confidence"`
	Threshold     units.Confidence  `json:"confidence_threshold"`
	Saturation    config.Saturation `json:"saturation"`
	MaxAlertWins  int               `json:"max_alert_wins"`
	MaxFailures   int               `json:"max_failures"`
	MaxOpen       int               `json:"max_open"`
	MaxPerCycle   int               `json:"max_per_cycle"`
	MaxChainDepth int               `json:"max_chain_depth"`
	Checkpoints   bool              `json:"checkpoints,omitempty"`
	Notifies      bool              `json:"notifies,omitempty"`
	Reverts       bool              `json:"reverts,omitempty"`       // a culprit may be reverted
	RevertsFirst  bool              `json:"reverts_first,omitempty"` // before a fix is tried
	DigestEvery   time.Duration     `json:"digest_ns,omitempty"`
}

// Halt is what the Project knows of the HALT file.
type Halt struct {
	File    bool   `json:"file,omitempty"`    // it existed at the last look
	Pending bool   `json:"pending,omitempty"` // a halt is accepted and not yet written
	Lifting bool   `json:"lifting,omitempty"` // a resume signal is accepted and not yet acted on
	Reason  string `json:"reason,omitempty"`
}

// On reports whether the project is halted.
func (h Halt) On() bool { return h.File || h.Pending }

// RunningCycle is the cycle in progress.
type RunningCycle struct {
	Number    int       `json:"number"`
	StartedAt time.Time `json:"started_at"`
	Novel     bool      `json:"novel,omitempty"`   // it has found something new
	Changes   []string  `json:"changes,omitempty"` // started by it
	Did       []string  `json:"did,omitempty"`
}

// Domain is the record of one area of attention.
type Domain struct {
	Confidence units.Confidence `json:"confidence"`
	LastRun    time.Time        `json:"last_run,omitzero"`
	Runs       int              `json:"runs"`
	Commit     string           `json:"commit,omitempty"` // that its last report was about
	Summary    string           `json:"summary,omitempty"`
	Tests      *Tests           `json:"tests,omitempty"`
	Imported   bool             `json:"imported,omitempty"`  // kept although the config does not name it
	Missed     bool             `json:"missed,omitempty"`    // an outage or the like cost it the last cycle that it won
	Overtaken  bool             `json:"overtaken,omitempty"` // a merge may have cleared its warning, so it need not sit out its interval
	Asked      bool             `json:"asked,omitempty"`     // a person has approved its skill's diff since it last ran
	AlertWins  int              `json:"alert_wins,omitempty"`
	// Acknowledged takes the bonus off the domain's warnings until they change.
	Acknowledged bool     `json:"acknowledged,omitempty"`
	Rejections   []string `json:"rejections,omitempty"` // go into later briefs
}

// ActiveAlert is a standing alert.
type ActiveAlert struct {
	Domain string `json:"domain"`
	Skill  string `json:"skill"`
	Alert
	Since time.Time `json:"since,omitzero"`
}

// Memo is a note from the agent to its later self, which may move a score.
type Memo struct {
	Type    string  `json:"type"`
	Message string  `json:"message"`
	Cycle   int     `json:"cycle"`
	Domain  string  `json:"domain,omitempty"`
	Delta   float64 `json:"delta,omitempty"`
	Until   int     `json:"until_cycle,omitempty"` // the last cycle in which Delta counts
}

// Cascade is an event in one domain that others should look into.
type Cascade struct {
	Source  string   `json:"source"`
	Event   string   `json:"event"`
	Pending []string `json:"pending"` // affected domains that have not run since
	Depth   int      `json:"depth,omitempty"`
}

// Totals counts a project's whole life.
type Totals struct {
	Proposed int         `json:"proposed"`
	Merged   int         `json:"merged"`
	Rejected int         `json:"rejected"`
	Reverted int         `json:"reverted"`
	Spent    units.Money `json:"spent_usd"`
}

// Note tells the operator what became of a signal.
type Note struct {
	Serial  int       `json:"serial"`
	At      time.Time `json:"at"`
	About   string    `json:"about,omitempty"` // the id that the signal named, or was given
	Text    string    `json:"text"`
	Refused bool      `json:"refused,omitempty"`
	Request string    `json:"request,omitempty"` // the sender's own id for the signal
}

// Domain returns a domain's record, which for a new one is the starting record.
func (s *State) Domain(name string) Domain {
	if d, ok := s.Domains[name]; ok {
		return d
	}
	return Domain{Confidence: s.Policy.Confidence.Initial}
}

// Confidences returns each domain's confidence.
func (s *State) Confidences() map[string]units.Confidence {
	all := make(map[string]units.Confidence, len(s.Domains))
	//workflowcheck:ignore a map is copied into a map
	for name, d := range s.Domains {
		all[name] = d.Confidence
	}
	return all
}

// Red reports whether the default branch's tests failed when last run.
func (s *State) Red() bool {
	return slices.ContainsFunc(s.Alerts, func(a ActiveAlert) bool { return a.Type == AlertTestsRed })
}

// Critical reports whether any alert is critical.
func (s *State) Critical() bool {
	return slices.ContainsFunc(s.Alerts, func(a ActiveAlert) bool { return a.Severity == Critical })
}

// ForScoring returns the part of the state that scoring reads. It keeps a cycle's
// payloads small however long the other lists grow.
func (s *State) ForScoring() State {
	d := State{
		Project: s.Project, Policy: s.Policy, CycleCount: s.CycleCount, Quiet: s.Quiet, Passed: s.Passed, RecheckedAt: s.RecheckedAt,
		Picks: slices.Clone(s.Picks), Streak: s.Streak, Domains: map[string]Domain{}, Branch: Branch{Verdict: s.Branch.Verdict, Pending: s.Branch.Pending},
	}
	for _, m := range s.Memos {
		if m.Message = ""; m.Until > s.CycleCount {
			d.Memos = append(d.Memos, m)
		}
	}
	for _, c := range s.Cascades {
		c.Pending = slices.Clone(c.Pending)
		d.Cascades = append(d.Cascades, c)
	}
	//workflowcheck:ignore a map is copied into a map
	for name, domain := range s.Domains {
		domain.Summary, domain.Tests, domain.Rejections = "", nil, nil
		d.Domains[name] = domain
	}
	for _, a := range s.Alerts {
		a.Detail, a.Subject = "", ""
		d.Alerts = append(d.Alerts, a)
	}
	for _, a := range s.Actions {
		if a.Open() {
			a.Task = ""
			d.Actions = append(d.Actions, a)
		}
	}
	for _, c := range s.OpenChanges() {
		d.Changes = append(d.Changes, TrackedChange{Change: Change{
			ID: c.ID, Stage: c.Stage, AutoMerge: c.AutoMerge, Merging: c.Merging, MergeQueued: c.MergeQueued, Commit: c.Commit, Wait: Wait{For: c.Wait.For},
		}})
	}
	return d
}

// Find returns the first item of a list that matches, in its place there, or nil.
func Find[T any](list []T, match func(T) bool) *T {
	if at := slices.IndexFunc(list, match); at >= 0 {
		return &list[at]
	}
	return nil
}
