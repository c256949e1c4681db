// Package forge says what the agent needs from the place where changes are
// proposed and merged. Every write looks first and has a stable key, so any
// call may be repeated after a crash or a lost reply. Errors are sorted into
// those of package fault; a refusal is a value.
package forge

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/internal/git"
)

// Forge is a repository and its proposals.
type Forge interface {
	// Name tells the place where proposals live from any other, such as "github (github.com/acme/shop)". It makes no request.
	Name() string
	// Remote is where git fetches and pushes, with credentials fresh for this attempt.
	Remote(ctx context.Context) (git.Remote, error)
	// Default returns the default branch and its head.
	Default(ctx context.Context) (Branch, error)
	// Propose opens a proposal for a pushed branch, or adopts the one that the
	// branch has, open or not. An open one gets the new title and body if they differ.
	Propose(ctx context.Context, draft Draft) (Proposal, error)
	// Status reads the proposal as the forge has it now. It writes nothing.
	Status(ctx context.Context, p Proposal) (ProposalStatus, error)
	// Merge lands exactly p.Head, or says why not. It reports an earlier merge as its own.
	Merge(ctx context.Context, p Proposal, m MergeOptions) (MergeResult, error)
	// Close ends a proposal unmerged, and removes its branch if that is still at p.Head.
	Close(ctx context.Context, p Proposal, reason string) error
	// SetStatus keeps one Markdown comment on the proposal. The same text writes nothing.
	SetStatus(ctx context.Context, p Proposal, markdown string) error
	// Advance moves the default branch from one commit to a descendant that the
	// given pushed branch holds, never by force, and then removes that branch. Reverts land so.
	Advance(ctx context.Context, branch, from, to string) (MergeResult, error)
}

// Branch is a name and the commit it points at.
type Branch struct{ Name, Head string }

// Draft is a proposal to be made. Title and Body have been through plain.BreakLinks.
type Draft struct {
	Branch, Base, Head string // Base is the commit that Head is compared with
	Title, Body        string
	NeedsPerson        bool // open it as a draft, where the forge has drafts and no review is required
}

// Proposal identifies a proposed change.
type Proposal struct {
	Branch string
	Target string // the branch that it is for, if no pull request records that
	Base   string // the commit that Head is compared with
	Head   string // the commit that we pushed last
	Number int    // 0 on the local forge
	URL    string
}

// State is the life stage of a proposal.
type State string

// The states of a proposal.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed" // ended unmerged: a rejection
)

// ProposalStatus is a proposal as the forge has it now.
type ProposalStatus struct {
	State              State
	Head               string // differs from Proposal.Head once a person has pushed
	BaseHead           string // the default branch's head
	MergeCommit        string // only when merged
	By                 string // who merged, closed or approved, if known
	Reason             string // a maintainer's last word on a closed proposal
	ClosedByOutsider   bool   // it was closed by a bot or by someone who may not write, which is no verdict on it
	MergedInto         string // it is Closed because a person merged it into this branch, and not the default one
	Draft              bool   // set only by a forge that implements Drafts
	Conflict           bool   // the forge knows that it does not merge cleanly
	Behind             bool   // the branch's rules demand that it be brought up to date
	Approved           bool   // someone who may write approved this very head, and nobody who may write asks for changes
	Review             string // names the newest review behind Approved
	ChangesRequestedBy string // someone who may write, and whose request for changes stands
	NeedsReview        bool   // the branch's rules require a review
	Queued             bool   // the forge's auto-merge or merge queue holds it
	Checks             Checks
	Feedback           []Feedback // from people who may write, oldest first; never ours or a bot's
}

// Feedback is a maintainer's comment, review or review comment.
type Feedback struct {
	ID     string // stable and unique across the three kinds
	At     time.Time
	Author string
	Body   string
	Path   string
	Line   int
}

// Verdict is the sum of a commit's checks, or the end of a run.
type Verdict string

// The verdicts. Only Green and OursOnly allow a merge.
const (
	OursOnly Verdict = "ours_only" // the forge runs no CI: our own test run is the check
	Unknown  Verdict = "unknown"   // no check has appeared, or they cannot be read
	Pending  Verdict = "pending"   // running, or a required one has not appeared
	Red      Verdict = "red"
	Green    Verdict = "green"
)

// Checks is CI on one commit.
type Checks struct {
	Verdict   Verdict
	Failed    []string // names
	Cancelled []string // those of Failed that were stopped before they had a result
	Missing   bool     // it is Pending only because a required check has not appeared
	Required  bool     // it is Pending for a check that the branch's rules demand
	Doubt     string   // why the verdict may say nothing of the commit's code
	Detail    string   // a sentence for the operator
}

// MergeOptions says how to land a proposal.
type MergeOptions struct {
	Onto    string // the default branch's head that the result was tested on
	Title   string
	Message string
	// Trailers are lines of the form "Key: value". They get a paragraph of their own, so that nothing in Message passes for one.
	Trailers []string
}

// Body is the commit's message after its title, with more trailers at the end.
func (m MergeOptions) Body(more ...string) string {
	return strings.TrimSpace(strings.TrimSpace(m.Message) + "\n\n" + strings.Join(slices.Concat(m.Trailers, more), "\n"))
}

// Outcome is the result of an attempt to land something.
type Outcome string

// The outcomes of Merge and Advance.
const (
	Landed  Outcome = "landed"
	Moved   Outcome = "moved"   // the head or the base is no longer the one judged: look again
	Queued  Outcome = "handed"  // left to the forge's auto-merge or merge queue
	Blocked Outcome = "blocked" // not now, as with an uncommitted edit in the way; Reason says why
	Refused Outcome = "refused" // the branch's rules forbid it; Reason says which
)

// Because is the result of an attempt that did not land.
func (o Outcome) Because(reason string) MergeResult { return MergeResult{Outcome: o, Reason: reason} }

// MergeResult is what came of Merge or Advance.
type MergeResult struct {
	Outcome Outcome
	Commit  string // on the default branch, when landed
	Reason  string
	// BranchLeft stands in for the error of removing the branch, which must not hide that the commit has landed.
	BranchLeft bool
}

// Issue is an open issue. Its text is a stranger's until a field says otherwise.
type Issue struct {
	Number         int
	Title, Body    string
	URL            string
	Labels         []string
	ThumbsUp       int
	CreatedAt      time.Time
	Assigned       bool
	HasPullRequest bool // an open pull request that is not ours says that it closes this
	ByMaintainer   bool // its author may write to the repository
	Requested      bool // someone who may write put the label ooda on it
}

// Deploy is one dispatch of a workflow for one commit.
type Deploy struct {
	Workflow string
	Inputs   map[string]string
	Commit   string
	Since    time.Time // runs made before this belong to an earlier dispatch
	After    int64     // and so do those up to this ID
}

// Run is a workflow run. Its Verdict is Pending, Green or Red.
type Run struct {
	ID      int64
	URL     string
	Verdict Verdict
}
