package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Stage is the step that a Change takes next.
type Stage string

// The stages, in their usual order.
const (
	Starting  Stage = "starting"
	Writing   Stage = "writing"
	Testing   Stage = "testing"
	Proposing Stage = "proposing"
	Following Stage = "proposed"
	Retesting Stage = "retesting" // on a default branch that has moved
	Deploying Stage = "deploying"
	Verifying Stage = "verifying"
	Reverting Stage = "reverting"
	Closing   Stage = "closing"
	Done      Stage = "done"
)

// Outcome is how a change ended.
type Outcome string

// The outcomes. Only the first two move confidence.
const (
	Merged     Outcome = "merged"
	Rejected   Outcome = "rejected"
	Superseded Outcome = "superseded" // someone else mended its cause
	Failed     Outcome = "failed"
	Abandoned  Outcome = "abandoned" // its author gave up, a person would not pay for more, or its proposal ended with no verdict
	Reverted   Outcome = "reverted"
)

// WaitKind is who or what a paused change waits for.
type WaitKind string

// What a change may wait for.
const (
	ForPerson WaitKind = "person"
	ForRemote WaitKind = "remote" // CI, a deploy, an outage, a rate limit
	ForTurn   WaitKind = "turn"   // to write, with money from the day's budget, or to merge
	ForResume WaitKind = "resume"
	ForWorker WaitKind = "worker" // one that may spend
)

// Wait says why a change is paused. The zero Wait means that it is working.
type Wait struct {
	For WaitKind `json:"for,omitempty"`
	Why string   `json:"why,omitempty"`
}

// Version is one state of a change's work.
type Version struct {
	Base    string `json:"base,omitempty"`    // the default branch's commit that it builds on
	Patch   string `json:"patch,omitempty"`   // a file in the change's folder
	Head    string `json:"head,omitempty"`    // the commit made of the two
	Message string `json:"message,omitempty"` // a file beside the patch, with the author's words on it
}

// Cursor is a place in a conversation with the model.
type Cursor struct {
	Turn  int `json:"turn,omitempty"`  // the last one answered
	Calls int `json:"calls,omitempty"` // the tool calls in it
	Done  int `json:"done,omitempty"`  // how many of them have run
	Since int `json:"since,omitempty"` // the turn after which this round began
}

// TestEvidence is what our own tests said of a version.
type TestEvidence struct {
	Version
	Tests *Tests `json:"tests,omitempty"` // nil when we ran none
	// Verdict is empty beside Tests if an earlier release ran them, and they are run again before a merge.
	Verdict    Verdict `json:"verdict,omitempty"`
	StillRed   bool    `json:"still_red,omitempty"`
	FewerTests bool    `json:"fewer_tests,omitempty"` // a test that ran before is skipped or gone
	TestOutput string  `json:"litter,omitempty"`      // a file that may be the tests' own output
	FlakeRuns  int     `json:"flake_runs,omitempty"`  // how often in a row the flaky test that it mends has passed
}

// Change is the whole resumable record of one action's way to the default branch.
type Change struct {
	ID       string `json:"id"`
	Stage    Stage  `json:"stage"`
	Action   Action `json:"action,omitzero"`
	Skill    string `json:"skill,omitempty"`    // that writes it
	Scripted bool   `json:"scripted,omitempty"` // a skill handed in the patch, so no model mends it
	Trusted  bool   `json:"trusted,omitempty"`  // and no model wrote it
	// Adaptable says that the given patch goes to a model if it needs an edit. From then on it is neither Scripted nor Trusted.
	Adaptable bool      `json:"adaptable,omitempty"`
	Cycle     int       `json:"cycle,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	Branch    string    `json:"branch,omitempty"`

	Work    Version       `json:"work,omitzero"`
	Cursor  Cursor        `json:"cursor,omitzero"`
	Tries   int           `json:"tries,omitempty"`     // red test runs handed back to the model
	Tried   string        `json:"tried,omitempty"`     // the patch of the last of them
	Revised int           `json:"revised,omitempty"`   // the last of Orders.Revisions that its author has been told
	Worked  time.Duration `json:"worked_ns,omitempty"` // in this round
	Proof   TestEvidence  `json:"proof,omitzero"`

	Pushed           Version   `json:"pushed,omitzero"`
	Subject          string    `json:"subject,omitempty"` // of Pushed, if its author gave one
	PushedAt         time.Time `json:"pushed_at,omitzero"`
	CheckWait        CheckWait `json:"check_wait,omitzero"`
	Forge            string    `json:"forge,omitempty"`  // the forge.Forge.Name under which Branch and Number mean this proposal
	Target           string    `json:"target,omitempty"` // the branch that it was first proposed for, if no pull request records that
	Number           int       `json:"number,omitempty"`
	URL              string    `json:"url,omitempty"`
	Reasons          []string  `json:"review_reasons,omitempty"`
	Rounds           int       `json:"rounds,omitempty"`      // of mending after the proposal
	HasComment       bool      `json:"posted,omitempty"`      // the proposal has a status comment
	AnsweredFeedback []string  `json:"heard,omitempty"`       // the feedback that a round has answered
	Unresolved       string    `json:"unmended,omitempty"`    // what a round could not settle
	TriedCI          string    `json:"tried_ci,omitempty"`    // the head whose red checks have had a round
	Merging          bool      `json:"landing,omitempty"`     // a merge of ours may have happened
	MergeQueued      bool      `json:"handed,omitempty"`      // the forge merges it when its rules allow
	BranchLeft       bool      `json:"branch_left,omitempty"` // our merge's branch could not be removed at once, as under HALT
	AutoMerge        bool      `json:"auto,omitempty"`        // no person approved that merge
	MergeDrops       int       `json:"drops,omitempty"`       // how often the forge gave it back unmerged
	Consent          Consent   `json:"consent,omitzero"`
	Refusal          Refusal   `json:"refusal,omitzero"`
	Healthy          []string  `json:"healthy,omitempty"`  // digests of the endpoints that answered before it
	Commit           string    `json:"commit,omitempty"`   // on the default branch
	ProbedAt         time.Time `json:"probed_at,omitzero"` // when Healthy was found
	MergedAt         time.Time `json:"merged_at,omitzero"` // when we saw that it was merged
	Doubt            string    `json:"doubt,omitempty"`    // why the health check after its merge proves nothing about it
	Deploy           Deploy    `json:"deploy,omitzero"`
	FirstProbePassed bool      `json:"watched,omitempty"` // a first probe after the merge found nothing broken
	Alarm            string    `json:"alarm,omitempty"`   // what the merge broke
	Outcome          Outcome   `json:"outcome,omitempty"`
	Reason           string    `json:"end_reason,omitempty"` // why it ended so

	Cap   units.Money `json:"cap_usd,omitempty"`   // the skill's, as last read
	Extra units.Money `json:"extra_usd,omitempty"` // approved beyond it
	Need  units.Money `json:"need_usd,omitempty"`  // the reservation that the last grant could not cover
	Spent units.Money `json:"spent_usd,omitempty"`

	Turn       TurnRequest `json:"turn,omitzero"`
	MergeTurn  string      `json:"merge_turn,omitempty"` // asks for the turn to merge, and stays while that is held
	Approval   Approval    `json:"approval,omitzero"`    // the open question
	Approved   []string    `json:"approved,omitempty"`
	Wait       Wait        `json:"wait,omitzero"`
	Seq        int         `json:"seq,omitempty"`  // numbers its reports to the Project
	OrdersSeen int         `json:"seen,omitempty"` // the Orders.Serial that it has acted on
}

// Consent is a person's yes to merging one head, despite the reasons that they were shown.
type Consent struct {
	Head    string   `json:"head,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
	Review  string   `json:"review,omitempty"` // the last approving review on the forge that was counted
	Direct  bool     `json:"direct,omitempty"` // given by command or signal, so it outlives that review
	By      string   `json:"by,omitempty"`
}

// CheckWait says since when a proposal's checks have had time, if that is later than its push.
type CheckWait struct {
	Since    time.Time `json:"since,omitzero"`     // it was no longer a draft, or checks ran again
	Draft    bool      `json:"draft,omitempty"`    // at the last look
	Finished bool      `json:"finished,omitempty"` // likewise
}

// Refusal is the forge's no to a merge, which is not tried again for a while.
type Refusal struct {
	Why   string    `json:"why,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// Deploy is a change's deploy, once one is under way.
type Deploy struct {
	Attempt   int       `json:"attempt,omitempty"`
	Since     time.Time `json:"since,omitzero"`
	SentAt    time.Time `json:"sent_at,omitzero"`
	Run       int64     `json:"run,omitempty"`
	LastRun   int64     `json:"last_run,omitempty"`  // of an earlier attempt
	Failure   string    `json:"failure,omitempty"`   // of the last attempt
	RunningAt time.Time `json:"running_at,omitzero"` // when its run was last seen unfinished
	DoneAt    time.Time `json:"done_at,omitzero"`
	Declined  bool      `json:"declined,omitempty"` // a person said no
}

// TurnRequest asks for the writer's turn and money. It stays in the record for
// as long as the turn is held.
type TurnRequest struct {
	ID    string      `json:"id"`
	Paid  bool        `json:"paid,omitempty"` // the model will be called
	Want  units.Money `json:"want_usd,omitempty"`
	Least units.Money `json:"least_usd,omitempty"`
	From  units.Money `json:"from_usd,omitempty"` // what the change had spent before
}

// Orders is all that the Project has to say to a Change. Each replaces the
// last, so one that arrives twice does no harm.
type Orders struct {
	Serial    int         `json:"serial"`
	Hold      bool        `json:"hold,omitempty"` // the project is halted
	Grant     string      `json:"grant,omitempty"`
	Granted   units.Money `json:"granted_usd,omitempty"`
	MergeTurn string      `json:"merge_turn,omitempty"`
	Answer    Answer      `json:"answer,omitzero"`
	Revisions int         `json:"revisions,omitempty"` // how often it has been sent back; the journal has the texts
	Stop      Outcome     `json:"stop,omitempty"`
	Why       string      `json:"why,omitempty"`
}

// TrackedChange is the Project's copy of a Change.
type TrackedChange struct {
	Change
	Orders  Orders `json:"orders,omitzero"`
	Started bool   `json:"started,omitempty"` // its workflow exists
	// MovedAt is when it last got any further, and LastWait what has held it up since.
	MovedAt  time.Time `json:"moved_at,omitzero"`
	LastWait Wait      `json:"last_wait,omitzero"`
}

// Open reports whether the change has not ended.
func (c *Change) Open() bool { return c.Stage != Done }

// Editable reports whether a model may edit the work.
func (c *Change) Editable() bool { return !c.Scripted || c.Adaptable }

// Title is the author's subject once the change is proposed, and until then its action's title.
func (c *Change) Title() string { return cmp.Or(c.Subject, c.Action.Title) }

// Allowed reports whether a person has approved the thing with this id.
func (c *Change) Allowed(id string) bool { return slices.Contains(c.Approved, id) }

// Asking reports whether the change has a question that nobody has answered.
func (t *TrackedChange) Asking() bool {
	return t.Open() && t.Approval.ID != "" && t.Approval.ID != t.Orders.Answer.ID && t.Orders.Stop == "" && !t.SentBack()
}

// Named reports whether the change is open, and an id is its own, its question's or its action's.
func (t *TrackedChange) Named(id string) bool {
	return t.Open() && id != "" && (id == t.ID || id == t.Approval.ID || id == t.Action.ID)
}

// SentBack reports whether the change has feedback that its author has not been told yet.
func (t *TrackedChange) SentBack() bool { return t.Orders.Revisions > t.Revised }

// Idle reports whether the change has ended, or waits and has heard all that there is to hear.
func (t *TrackedChange) Idle() bool {
	return !t.Open() || t.Wait.For != "" && t.OrdersSeen == t.Orders.Serial
}

// Change returns the change with an id, or nil.
func (s *State) Change(id string) *TrackedChange {
	return Find(s.Changes, func(c TrackedChange) bool { return c.ID == id })
}

// OpenChanges returns the changes that have not ended, oldest first.
func (s *State) OpenChanges() []*TrackedChange {
	var open []*TrackedChange
	for i := range s.Changes {
		if s.Changes[i].Open() {
			open = append(open, &s.Changes[i])
		}
	}
	return open
}

// Alarmed returns the id of an open change whose merge broke something. All
// other work stops for it.
func (s *State) Alarmed() string {
	if c := Find(s.Changes, func(c TrackedChange) bool { return c.Open() && c.Alarm != "" }); c != nil {
		return c.ID
	}
	return ""
}

// SentBack returns the ids of the open changes that are to go back to their authors.
func (s *State) SentBack() (ids []string) {
	for _, c := range s.OpenChanges() {
		if c.SentBack() {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// Watched returns the id of a change whose auto-merge is under way or under watch.
// Nothing else lands or starts meanwhile, so that any harm has one possible cause.
func (s *State) Watched() string {
	for _, c := range s.OpenChanges() {
		if c.AutoMerge && (c.Commit != "" || c.Merging && !c.MergeQueued) && c.Wait.For != ForPerson {
			return c.ID
		}
	}
	return ""
}
