package state

import "time"

// Event is something that happened to a project. At most one of the fields
// after At is set.
type Event struct {
	At time.Time `json:"at,omitzero"`

	// From the worker.
	Folder  *FolderStatus `json:"seen,omitempty"`
	Woken   bool          `json:"woken,omitempty"`   // something changed that a paused Change may be waiting for
	Written bool          `json:"written,omitempty"` // the pending halt is in the file
	Lifted  *ResumeResult `json:"lifted,omitempty"`

	// From cycles.
	Began     bool           `json:"began,omitempty"`
	Oriented  *Oriented      `json:"oriented,omitempty"`
	Reported  *Reported      `json:"reported,omitempty"`
	Requested *ChangeRequest `json:"requested,omitempty"`
	Ended     *Decision      `json:"ended,omitempty"`

	// From changes.
	Launched string  `json:"launched,omitempty"` // this change's workflow exists
	Progress *Change `json:"progress,omitempty"`
	Lost     string  `json:"lost,omitempty"` // this change's workflow closed unreported

	// From the search.
	Searched *SearchProgress `json:"searched,omitempty"`

	// From the operator.
	Halt     *string        `json:"halt,omitempty"` // the reason
	Resume   bool           `json:"resume,omitempty"`
	Answer   *Answer        `json:"answer,omitempty"`
	Revise   *Answer        `json:"revise,omitempty"`
	Task     *string        `json:"task,omitempty"`
	Cascade  *Cascade       `json:"cascade,omitempty"`
	Rollback *int           `json:"rollback,omitempty"` // the cycle
	Recheck  *string        `json:"recheck,omitempty"`  // the request's id
	Revert   *RevertRequest `json:"revert,omitempty"`

	// From the Project's own activities.
	Undone    *RevertResult `json:"undone,omitempty"`
	Rechecked *Rechecked    `json:"rechecked,omitempty"`
	Delivered *Delivery     `json:"delivered,omitempty"`
}

// FolderStatus is what the worker sees in the project's folder.
type FolderStatus struct {
	Halted  bool    `json:"halted,omitempty"`
	Reason  string  `json:"reason,omitempty"`
	Policy  *Policy `json:"policy,omitempty"`  // nil when it cannot be read, or is the one already known
	Problem string  `json:"problem,omitempty"` // why it cannot
	// Unaccepted says which tracked files wait for `ooda trust`.
	Unaccepted string `json:"unaccepted,omitempty"`
}

// ResumeResult is what came of a resume signal.
type ResumeResult struct {
	Refusal string `json:"refusal,omitempty"`
}

// Oriented is what a cycle brings up to date before it decides.
type Oriented struct {
	Head       string     `json:"head,omitempty"`
	Domains    []string   `json:"domains,omitempty"`    // those in play
	Configured []string   `json:"configured,omitempty"` // all that the config has
	Memos      []Memo     `json:"memos,omitempty"`
	Unwatched  string     `json:"unwatched,omitempty"` // why none of them runs the tests
	Drift      string     `json:"drift,omitempty"`
	NoAuthor   string     `json:"no_author,omitempty"`
	Unreadable Unreadable `json:"unreadable,omitzero"`
}

// Reported is one skill's report, cut down to what the state keeps.
type Reported struct {
	Domain   string    `json:"domain"`
	Skill    string    `json:"skill"`
	Report   Report    `json:"report"`
	Cascades []Cascade `json:"cascades,omitempty"`
	Writes   bool      `json:"writes,omitempty"` // the skill may edit, so no Edit means nothing is left to do
	Edit     *Edit     `json:"edit,omitempty"`
}

// Edit is a patch that a skill made.
type Edit struct {
	Change string  `json:"change"` // the id, should it become a change
	Title  string  `json:"title"`
	Source string  `json:"source"` // the same for the same diff
	Work   Version `json:"work"`
	// Trusted marks the patch of a command that the operator wrote, as against a model's.
	Trusted bool `json:"trusted,omitempty"`
}

// ChangeRequest asks that an action be worked on.
type ChangeRequest struct {
	Change string `json:"change"` // the id, should it be granted
	Skill  string `json:"skill"`
	Action string `json:"action,omitempty"`
	Domain string `json:"domain,omitempty"` // without an Action: take this domain's best
}

// RevertResult is what came of reverting merges.
type RevertResult struct {
	Landed  bool   `json:"landed"`
	Summary string `json:"summary"`
	Doubt   string `json:"doubt,omitempty"` // why the merge may be innocent, and so stands
}

// RevertRequest asks for the revert of a merged change. One that the state has forgotten needs Title and Commit.
type RevertRequest struct {
	ID      string `json:"id"`
	By      string `json:"by,omitempty"`
	Title   string `json:"title,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Request string `json:"request,omitempty"` // see Note
}
