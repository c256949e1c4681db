package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	checktests "github.com/ooda/ooda/skills/check-tests"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

const feedbackPerRound = 30

// ProposalResult is how a proposal stands, and what to do next.
type ProposalResult struct {
	Commit      string        `json:"commit,omitempty"`      // it is merged
	BranchLeft  bool          `json:"branch_left,omitempty"` // we merged it, and have not removed its branch
	Closed      state.Outcome `json:"closed,omitempty"`      // it has ended unmerged
	Why         string        `json:"why,omitempty"`
	TakenOver   bool          `json:"taken,omitempty"` // a person has pushed to its branch
	Move        engine.Move   `json:"move,omitzero"`
	Feedback    []string      `json:"heard,omitempty"`  // the feedback that this move answers
	MergeQueued bool          `json:"handed,omitempty"` // the forge merges it when its rules allow
	Refusal     state.Refusal `json:"refusal,omitzero"`
	Poll        time.Duration `json:"poll_ns,omitempty"`
}

func proposalOf(c state.Change) forge.Proposal {
	return forge.Proposal{Branch: c.Branch, Target: c.Target, Base: c.Pushed.Base, Head: c.Pushed.Head, Number: c.Number, URL: c.URL}
}

// checkSameForge refuses a change that was proposed before the config, or origin, named another forge. There its
// branch would be missing, which means a rejection, or a copy, which must not land; its number would be somebody else's.
func (s *stepEnv) checkSameForge(f forge.Forge, c state.Change) error {
	was, now := c.Forge, f.Name()
	if was == "" { // the releases that kept no name had two kinds
		if was, now = config.ForgeLocal, s.cfg.Forge.Kind; c.Number != 0 {
			was = config.ForgeGitHub
		}
	}
	if was == now {
		return nil
	}
	remedy := "set that back until the change has ended"
	if !c.Merging {
		remedy += fmt.Sprintf(", or run `ooda reject %s`, which leaves %s there", c.ID, cmp.Or(c.URL, "the branch "+c.Branch))
	}
	return fault.Finalf("it was proposed when the forge was %s, and that is now %s: %s", was, now, remedy)
}

// forgeOf returns the forge that has a change's proposal.
func (s *stepEnv) forgeOf(ctx context.Context, c state.Change) (forge.Forge, error) {
	f, err := s.forge(ctx)
	if err == nil {
		err = s.checkSameForge(f, c)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (s *stepEnv) proposalStatus(ctx context.Context, c state.Change) (status forge.ProposalStatus, result ProposalResult, err error) {
	f, err := s.forgeOf(ctx, c)
	if err == nil {
		status, err = f.Status(ctx, proposalOf(c))
	}
	switch {
	case status.State == forge.Merged:
		result.Commit = cmp.Or(status.MergeCommit, status.BaseHead)
	case status.MergedInto != "":
		result.Closed, result.Why = state.Abandoned, "it was merged into "+plain.Line(status.MergedInto, reasonBytes/8)+", which ooda does not watch"
	case status.State == forge.Closed && status.ClosedByOutsider:
		result.Closed, result.Why = state.Abandoned, "it was closed by "+plain.Line(status.By, reasonBytes/8)+", who is no maintainer"
	case status.State == forge.Closed:
		result.Closed, result.Why = state.Rejected, plain.Line(cmp.Or(status.Reason, "it was closed without a merge"), reasonBytes/2)
	case status.State == forge.Open:
		result.TakenOver = status.Head != c.Pushed.Head
		// Where CI is the only judge, the result on a newer base is tested by pushing it.
		untested := s.cfg.TestSource == config.TestsForge && status.BaseHead != c.Pushed.Base && !status.Queued
		status.Behind = status.Behind || untested
	}
	result.Poll = s.cfg.Forge.Poll.Duration()
	return status, result, err
}

// CheckProposal finds out only whether the proposal has been merged, closed or taken over.
func (a *Activities) CheckProposal(ctx context.Context, in StepInput) (ProposalResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (ProposalResult, error) {
		_, result, err := s.proposalStatus(ctx, in.Change)
		return result, err
	})
}

func checksOf(checks forge.Checks) engine.Checks {
	switch {
	case checks.Verdict == forge.OursOnly:
		return engine.ChecksOurs
	case checks.Verdict == forge.Green:
		return engine.ChecksGreen
	case checks.Verdict == forge.Red:
		return engine.ChecksRed
	case checks.Verdict == forge.Pending && checks.Required:
		return engine.ChecksRequired
	case checks.Verdict == forge.Pending && !checks.Missing:
		return engine.ChecksPending
	}
	return engine.ChecksUnknown
}

// nextMove works out the next move from the forge, the real diff and the config as they are now.
func (s *stepEnv) nextMove(ctx context.Context, in StepInput) (forge.ProposalStatus, ProposalResult, error) {
	c := in.Change
	status, result, err := s.proposalStatus(ctx, c)
	if err != nil || status.State != forge.Open {
		return status, result, err
	}
	status.Feedback = slices.DeleteFunc(status.Feedback, func(f forge.Feedback) bool { return slices.Contains(c.AnsweredFeedback, f.ID) })
	// The diff that is judged is the one that would land: on the base that it was last tested on.
	d, err := withCheckout(ctx, s, slotGit, []string{c.Proof.Base}, func(co checkout) (draft, error) {
		return co.makeDraft(ctx, in, c.Proof.Version, "")
	})
	if err != nil {
		return status, result, err
	}
	byCI := s.cfg.TestSource == config.TestsForge
	if doubt := status.Checks.Doubt; byCI && doubt != "" && status.Checks.Verdict == forge.Green {
		status.Checks = forge.Checks{Verdict: forge.Unknown, Detail: doubt}
	}
	result.Move = engine.NextMove(&c, engine.Proposal{
		Head: status.Head, BaseHead: status.BaseHead, Draft: status.Draft && byCI, Conflict: status.Conflict, Behind: status.Behind,
		Review: status.Review, Reviewer: status.By, Objector: status.ChangesRequestedBy, NeedsReview: status.NeedsReview, Queued: status.Queued,
		Checks: checksOf(status.Checks), ChecksDetail: plain.Line(status.Checks.Detail, reasonBytes/3),
		NewFeedback: len(status.Feedback) > 0, Reasons: s.reviewReasons(c, d),
	}, s.cfg, in.Now)
	// A forge may be slow to show a merge that it was handed, which then looks dropped for a moment.
	result.MergeQueued = status.Queued && (c.MergeQueued || c.Merging || c.MergeDrops > 0)
	return status, result, nil
}

// PollProposal looks at the proposal, and prepares the next move.
func (a *Activities) PollProposal(ctx context.Context, in StepInput) (ProposalResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (ProposalResult, error) {
		status, result, err := s.nextMove(ctx, in)
		if err == nil && status.State == forge.Merged && in.Change.Merging {
			result.BranchLeft = !s.removeBranch(ctx, in.Change)
		}
		// A merge that must be taken back comes before all else, and the move is made at the next look.
		if err != nil || status.State != forge.Open || result.MergeQueued && !result.Move.Keep {
			return result, err
		}
		return s.prepareMove(ctx, in, status, result)
	})
}

func (s *stepEnv) prepareMove(ctx context.Context, in StepInput, status forge.ProposalStatus, result ProposalResult) (ProposalResult, error) {
	switch result.Move.Kind {
	case engine.MoveAnswer:
		feedback := status.Feedback[:min(len(status.Feedback), feedbackPerRound)]
		for _, f := range feedback {
			result.Feedback = append(result.Feedback, f.ID)
		}
		return result, s.tellFeedback(in, feedback)
	case engine.MoveMendCI:
		ci, _ := s.openForge.(forge.CI) // no other forge has red checks
		log, err := checktests.FailureLog(ctx, ci, in.Change.Pushed.Head)
		if err != nil {
			return result, err
		}
		return result, s.tellModel(in, "checks", devcycle.ChecksFailed(status.Checks.Detail, log))
	case engine.MoveReady:
		result.Move.Kind = ""
		if _, err := s.checkBeforeWrite(ctx, in.Change.ID); err != nil {
			return result, err
		}
		drafts, _ := s.openForge.(forge.Drafts) // no other forge tells of a draft
		return result, drafts.MarkReady(ctx, proposalOf(in.Change))
	case engine.MoveWait:
		return result, s.postComment(ctx, in.Change, waitingComment(result.Move))
	}
	return result, nil
}
