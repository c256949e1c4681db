package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
)

// MaxRounds bounds both the test runs of one round and the rounds after a proposal.
const MaxRounds = 3

// Checks is what the forge's CI says of a head.
type Checks int

// The states of a head's checks.
const (
	ChecksUnknown Checks = iota // none has appeared, or a required one has not
	ChecksPending
	ChecksRequired // one is running without which the forge does not merge
	ChecksRed
	ChecksGreen
	ChecksOurs // the forge has none, and our own tests stand for them
)

// Proposal is the facts about an open proposal.
type Proposal struct {
	Head, BaseHead string
	Draft          bool // and CI, which is its judge, may pass over drafts
	Conflict       bool
	Behind         bool   // it must be brought up to date before it is merged
	Review         string // names the forge's review that approves this head
	Reviewer       string // whose that is
	Objector       string // a maintainer whose request for changes stands
	NeedsReview    bool
	Queued         bool
	Checks         Checks
	ChecksDetail   string
	NewFeedback    bool
	Reasons        []string // why the diff needs a person
}

// MoveKind names the one thing that a Change does next with its proposal.
type MoveKind string

// The moves. Waiting is one too. With no kind, the proposal has just changed and is looked at again.
const (
	MoveWait   MoveKind = "wait"
	MoveAnswer MoveKind = "answer" // a maintainer's feedback
	MoveMendCI MoveKind = "mend"
	MoveRetest MoveKind = "retest"
	MoveReady  MoveKind = "ready" // it is a draft no longer
	MoveMerge  MoveKind = "merge"
)

// Move is the next step, with the reasons behind it.
type Move struct {
	Kind     MoveKind       `json:"kind,omitempty"`
	Wait     state.Wait     `json:"wait,omitzero"`
	After    time.Duration  `json:"after_ns,omitempty"` // when to look again at the latest
	Approval state.Approval `json:"approval,omitzero"`
	Reasons  []string       `json:"reasons,omitempty"`
	Consent  state.Consent  `json:"consent,omitzero"`
	Drops    int            `json:"drops,omitempty"`
	Auto     bool           `json:"auto,omitempty"`  // the merge has had, and will have, no person's approval
	Keep     bool           `json:"keep,omitempty"`  // the forge may go ahead with a merge that was handed to it
	Lands    bool           `json:"lands,omitempty"` // it is the merge, or the last test before it, and so needs the turn to merge

	CheckWait state.CheckWait `json:"check_wait,omitzero"`
}

// Ask makes the question whose id stands for one exact thing.
func Ask(change string, kind state.ApprovalKind, thing, summary string) state.Approval {
	return state.Approval{
		ID:   fmt.Sprintf("%s-%s-%.8s", change, kind, thing),
		Kind: kind, Change: change, Summary: plain.Line(summary, DetailBytes),
	}
}

// AskOfHead is Ask for a question about a head. The id spells out the round,
// so that no later head can be shaped to share a short id with one that had a yes.
func AskOfHead(c *state.Change, kind state.ApprovalKind, thing, summary string) state.Approval {
	return Ask(c.ID, kind, fmt.Sprint(c.Rounds, "r", thing), summary)
}

// MayWrite returns why the config forbids a skill to write, push and merge now, or "".
func MayWrite(cfg config.Config, skill string) string {
	switch {
	case !allowed(cfg, skill):
		return skill + " is not in safety.skill_allowlist"
	case cfg.Level() < config.Autonomous:
		return fmt.Sprintf("the level is %d, and only level 3 writes and merges: run `ooda level 3`", cfg.Level())
	case !cfg.Implementation.Enabled:
		return "implementation.enabled is false"
	}
	return ""
}

// MayPropose is MayWrite for a change. A revert that a person asked for is theirs, and goes ahead at any level.
func MayPropose(cfg config.Config, c *state.Change) string {
	if c.Action.Undoes != "" {
		return ""
	}
	return MayWrite(cfg, c.Skill)
}

// NextMove judges an open proposal afresh. Specific obstacles come before
// general ones, so that the useful reason is the one shown.
func NextMove(c *state.Change, p Proposal, cfg config.Config, now time.Time) Move {
	if p.Head != c.Pushed.Head {
		move := Move{Reasons: []string{"A person has pushed to its branch."}}
		return move.wait(state.ForPerson, "a person has pushed to the branch, so it is theirs now: merge or close it by hand")
	}
	checkWait := nextCheckWait(c.CheckWait, p, now)
	since := cmp.Or(checkWait.Since, c.PushedAt)
	settling := since.Add(cfg.Forge.ChecksSettle.Duration()).Sub(now)
	overdue := !now.Before(since.Add(cfg.Forge.ChecksDeadline.Duration()))
	move := approvalNeeded(c, p, overdue)
	move.CheckWait = checkWait
	mayUpdate := c.Rounds < roundsAllowed(c)
	inheritedRed := p.Checks == ChecksRed && c.Proof.StillRed && !c.Action.MendsTests && c.Action.Undoes == "" && mayUpdate
	switch {
	case MayPropose(cfg, c) != "":
		return move.wait(state.ForPerson, MayPropose(cfg, c))
	case p.NewFeedback && canMend(c):
		return move.then(MoveAnswer)
	case p.Conflict && mayUpdate:
		return move.then(MoveRetest)
	case p.Conflict:
		return move.stuck(c, "it conflicts with the default branch")
	case inheritedRed && p.BaseHead != c.Pushed.Base:
		return move.then(MoveRetest)
	case inheritedRed:
		move.Approval = state.Approval{}
		return move.wait(state.ForRemote, "its checks are red, as the default branch is: it is brought up to date when that moves")
	case p.Checks == ChecksRed && canMend(c) && c.TriedCI != p.Head:
		return move.then(MoveMendCI)
	case p.Checks == ChecksRed:
		return move.stuck(c, aboutChecks("its checks are red", p))
	case move.Approval.ID != "":
		return move.wait(state.ForPerson, "it needs a person's approval")
	case p.Draft && (p.Checks == ChecksGreen || p.Checks == ChecksUnknown && settling <= 0 || overdue):
		return move.then(MoveReady)
	case p.Checks == ChecksRequired, p.Checks == ChecksPending && (!overdue || p.Queued), p.Checks == ChecksUnknown && !overdue:
		return move.keep().wait(state.ForRemote, aboutChecks("its checks have not finished", p))
	case p.Checks == ChecksGreen && settling > 0:
		move.After = settling
		return move.wait(state.ForRemote, "its checks are green so far, and late ones get time to appear (forge.checks_settle_seconds)")
	case p.Behind && mayUpdate:
		return move.then(MoveRetest)
	case p.Behind:
		return move.stuck(c, "it must be brought up to date with the default branch")
	case p.BaseHead != c.Proof.Base: // leaving a merge queue for this would lose its place at every other merge
		return move.keep().land(MoveRetest)
	case c.Proof.Tests != nil && c.Proof.Verdict == "":
		return move.keep().land(MoveRetest)
	case p.Queued:
		return move.keep().wait(state.ForRemote, WaitForForge().Why)
	case now.Before(c.Refusal.Until):
		return move.wait(state.ForPerson, c.Refusal.Why)
	}
	return move.land(MoveMerge)
}

// nextCheckWait gives checks their time anew when a draft has become ready, or finished ones run again.
func nextCheckWait(last state.CheckWait, p Proposal, now time.Time) state.CheckWait {
	next := state.CheckWait{Since: last.Since, Draft: p.Draft, Finished: p.Checks == ChecksGreen || p.Checks == ChecksRed}
	if last.Draft && !p.Draft || last.Finished && (p.Checks == ChecksPending || p.Checks == ChecksRequired) {
		next.Since = now
	}
	return next
}

func (m Move) wait(party state.WaitKind, why string) Move {
	m.Kind, m.Wait = MoveWait, state.Wait{For: party, Why: why}
	return m
}

func (m Move) then(kind MoveKind) Move {
	m.Kind, m.Approval = kind, state.Approval{}
	return m
}

func (m Move) land(kind MoveKind) Move {
	m.Lands = true
	return m.then(kind)
}

func (m Move) keep() Move {
	m.Keep = true
	return m
}

// stuck is a wait that no approval can end.
func (m Move) stuck(c *state.Change, why string) Move {
	m.Approval = state.Approval{}
	return m.wait(state.ForPerson, fmt.Sprintf("%s, and ooda can do no more about that: push a fix, or run `ooda reject %s`", why, c.ID))
}

// WaitForForge is the wait of a change whose merge is left to the forge.
func WaitForForge() state.Wait {
	return state.Wait{For: state.ForRemote, Why: "the forge merges it once the branch's rules are met"}
}

// roundsAllowed leaves out of the count the rounds that `revise` has asked for, so that it is always heard.
func roundsAllowed(c *state.Change) int { return MaxRounds + c.Revised }

func canMend(c *state.Change) bool { return c.Editable() && c.Rounds < roundsAllowed(c) }

func aboutChecks(clause string, p Proposal) string {
	if p.ChecksDetail == "" {
		return clause
	}
	return fmt.Sprintf("%s (%s)", clause, strings.TrimSuffix(p.ChecksDetail, "."))
}

// approvalNeeded finds why a proposal needs a person, and asks for one unless each reason has had a yes.
func approvalNeeded(c *state.Change, p Proposal, overdue bool) Move {
	move := Move{Consent: consent(c, p), Drops: c.MergeDrops}
	if c.MergeQueued && !p.Queued {
		move.Drops++
	}
	reasons := reviewReasons(c, p, move.Drops)
	if p.Checks == ChecksPending && overdue && !p.Queued {
		reasons = append(reasons, aboutChecks("Its checks have not finished by forge.checks_deadline_minutes", p)+".")
	}
	// Whoever approves before the deadline can see that there are no checks, so that reason is only shown.
	if move.Reasons = reasons; p.Checks == ChecksUnknown && overdue {
		move.Reasons = append(move.Reasons, cmp.Or(p.ChecksDetail, "No check has appeared."))
	}
	given := move.Consent.Head != ""
	if len(move.Reasons) > 0 && (!given || !safety.Covers(move.Consent.Reasons, reasons)) {
		move.Approval = mergeQuestion(c, reasons, move)
	}
	move.Auto = !given && !p.NeedsReview && len(move.Reasons) == 0
	return move
}

// mergeQuestion keeps the id of an open question until there is a new reason, so that a person is asked once.
// A new id depends on the reasons that have had a yes, so that no earlier answer fits it.
func mergeQuestion(c *state.Change, reasons []string, move Move) state.Approval {
	subject := Digest(c.Pushed.Head, Digest(reasons...), Digest(move.Consent.Reasons...))
	if len(move.Reasons) > len(c.Reasons) { // one may have come back, since the open id was last shown without it
		subject = Digest(subject, c.Approval.ID)
	}
	question := AskOfHead(c, state.ApproveMerge, subject, fmt.Sprintf("Merge “%s”? %s", c.Title(), strings.Join(move.Reasons, " ")))
	ofThisRound := AskOfHead(c, state.ApproveMerge, "", "").ID
	if strings.HasPrefix(c.Approval.ID, ofThisRound) && safety.Covers(c.Reasons, reasons) {
		question.ID = c.Approval.ID
	}
	return question
}

// consent returns the approval that stands for the head. A new review accepts the reasons that were last shown.
func consent(c *state.Change, p Proposal) state.Consent {
	given := c.Consent
	if given.Head != p.Head || !given.Direct && p.Review == "" {
		given = state.Consent{}
	}
	if p.Review != "" && p.Review != given.Review {
		given.Head, given.Review, given.Reasons = p.Head, p.Review, c.Reasons
		given.By = answerer(p.Reviewer)
	}
	return given
}

// answerer names whoever gave an answer. A signal need not say.
func answerer(name string) string { return plain.JSONLine(cmp.Or(name, "signal"), TitleBytes/2) }

func reviewReasons(c *state.Change, p Proposal, drops int) []string {
	reasons := slices.Clone(p.Reasons)
	if c.Unresolved != "" {
		reasons = append(reasons, c.Unresolved)
	}
	if p.NewFeedback && !canMend(c) {
		reasons = append(reasons, "A maintainer's comment has had no answer.")
	}
	if p.Objector != "" {
		reasons = append(reasons, p.Objector+" has asked for changes, and has not approved since.")
	}
	if drops > 0 && !p.Queued {
		reasons = append(reasons, fmt.Sprintf("A person or the forge took it out of auto-merge or the merge queue (attempt %d).", drops))
	}
	return reasons
}
