package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// MaxRounds bounds both the test runs of one round and the rounds after a proposal.
const MaxRounds = 3

// Checks is what the forge's CI says of a head.
type Checks int

// The states of a head's checks.
const (
	ChecksUnknown Checks = iota
	ChecksPending
	ChecksRed
	ChecksGreen
	ChecksOurs // the forge has none, and our own tests stand for them
)

// Proposal is the facts about an open proposal.
type Proposal struct {
	Head, BaseHead string
	Conflict       bool // it does not merge cleanly, or the branch's rules want it brought up to date
	Approved       bool // on the forge, for this head
	NeedsReview    bool
	Queued         bool
	Checks         Checks
	ChecksDetail   string
	NewFeedback    bool
	Reasons        []string // why the diff needs a person
}

// MoveKind names the one thing that a Change does next with its proposal.
type MoveKind string

// The moves. Waiting is one too.
const (
	MoveWait   MoveKind = "wait"
	MoveAnswer MoveKind = "answer" // a maintainer's feedback
	MoveMendCI MoveKind = "mend"
	MoveRetest MoveKind = "retest"
	MoveMerge  MoveKind = "merge"
)

// Move is the next step, with the reasons behind it.
type Move struct {
	Kind     MoveKind       `json:"kind,omitempty"`
	Wait     state.Wait     `json:"wait,omitzero"`
	After    time.Duration  `json:"after_ns,omitempty"` // when to look again; 0 leaves it to the poll
	Approval state.Approval `json:"approval,omitzero"`
	Reasons  []string       `json:"reasons,omitempty"`
	Auto     bool           `json:"auto,omitempty"` // no person has approved the merge
	Keep     bool           `json:"-"`              // while waiting, the forge may go ahead with a merge that was handed to it
}

// Ask makes the question whose id stands for one exact thing.
func Ask(change string, kind state.ApprovalKind, thing, summary string) state.Approval {
	return state.Approval{
		ID:   fmt.Sprintf("%s-%s-%.8s", change, kind, thing),
		Kind: kind, Change: change, Summary: plain.Line(summary, detailBytes),
	}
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

// NextMove judges an open proposal afresh. Specific obstacles come before
// general ones, so that the useful reason is the one shown.
func NextMove(c *state.Change, p Proposal, cfg config.Config, now time.Time) Move {
	if p.Head != c.Pushed.Head {
		why := "a person has pushed to the branch, so it is theirs now: merge or close it by hand"
		return Move{Kind: MoveWait, Wait: state.Wait{For: state.ForPerson, Why: why}, Reasons: []string{why}}
	}
	sincePush := now.Sub(c.PushedAt)
	move := Move{Kind: MoveWait, Reasons: reviewReasons(c, p, sincePush >= cfg.Forge.ChecksDeadline.Duration())}
	question := Ask(c.ID, state.ApproveMerge, c.Pushed.Head,
		fmt.Sprintf("Merge %q? %s", c.Action.Title, strings.Join(move.Reasons, "; ")))
	approved := p.Approved || c.Allowed(question.ID)
	if move.Auto = !approved && !p.NeedsReview; len(move.Reasons) > 0 && !approved {
		move.Approval = question
	}
	wait := func(party state.Party, why string) Move {
		move.Wait = state.Wait{For: party, Why: why}
		return move
	}
	then := func(kind MoveKind) Move {
		move.Kind, move.Approval = kind, state.Approval{}
		return move
	}
	settling := cfg.Forge.ChecksSettle.Duration() - sincePush
	switch mendable := canMend(c); {
	case MayWrite(cfg, c.Skill) != "":
		return wait(state.ForPerson, MayWrite(cfg, c.Skill))
	case p.NewFeedback && mendable:
		return then(MoveAnswer)
	case p.Conflict && (mendable || c.Scripted && c.Rounds < MaxRounds):
		return then(MoveRetest)
	case p.Checks == ChecksRed && mendable:
		return then(MoveMendCI)
	case p.Conflict || p.Checks == ChecksRed:
		move.Approval = state.Approval{}
		return wait(state.ForPerson, cmp.Or(redDetail(p), "it conflicts with the default branch")+
			fmt.Sprintf(", and mending it is over: push a fix, or run `ooda reject %s`", c.ID))
	case move.Approval.ID != "":
		return wait(state.ForPerson, "it needs a person: "+strings.Join(move.Reasons, "; "))
	case p.Checks == ChecksPending || p.Checks == ChecksUnknown && sincePush < cfg.Forge.ChecksDeadline.Duration():
		move.Keep = true
		return wait(state.ForRemote, cmp.Or(p.ChecksDetail, "its checks have not finished"))
	case p.Checks == ChecksGreen && settling > 0:
		move.After = settling
		return wait(state.ForRemote, "its checks are green so far, and late ones get time to appear")
	case p.BaseHead != c.Proof.Base:
		return then(MoveRetest)
	case p.Queued:
		move.Keep, move.Wait = true, WaitForForge()
		return move
	}
	return then(MoveMerge)
}

// WaitForForge is the wait of a change whose merge is left to the forge.
func WaitForForge() state.Wait {
	return state.Wait{For: state.ForRemote, Why: "the forge merges it once the branch's rules are met"}
}

func canMend(c *state.Change) bool { return !c.Scripted && c.Rounds < MaxRounds }

func redDetail(p Proposal) string {
	if p.Checks != ChecksRed {
		return ""
	}
	return cmp.Or(p.ChecksDetail, "its checks are red")
}

func reviewReasons(c *state.Change, p Proposal, overdue bool) []string {
	reasons := slices.Clone(p.Reasons)
	if c.Unmended != "" {
		reasons = append(reasons, c.Unmended)
	}
	if p.NewFeedback && !canMend(c) {
		reasons = append(reasons, "a maintainer's comment has had no answer")
	}
	if p.Checks == ChecksUnknown && overdue {
		reasons = append(reasons, "no check has appeared; pushes made with an Actions token (GITHUB_TOKEN) start no workflows")
	}
	return reasons
}
