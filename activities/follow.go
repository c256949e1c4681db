package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

const feedbackPerRound = 30

// Followed is how a proposal stands, and what to do next.
type Followed struct {
	Commit  string        `json:"commit,omitempty"` // it is merged
	Closed  state.Outcome `json:"closed,omitempty"` // it has ended unmerged
	Why     string        `json:"why,omitempty"`
	Taken   bool          `json:"taken,omitempty"` // a person has pushed to its branch
	Move    engine.Move   `json:"move,omitzero"`
	Heard   []string      `json:"heard,omitempty"`  // the feedback that this move answers
	Handed  bool          `json:"handed,omitempty"` // the forge merges it when its rules allow
	Refusal state.Refusal `json:"refusal,omitzero"`
	Poll    time.Duration `json:"poll_ns,omitempty"`
}

func proposalOf(c state.Change) forge.Proposal {
	return forge.Proposal{Branch: c.Branch, Base: c.Pushed.Base, Head: c.Pushed.Head, Number: c.Number, URL: c.URL}
}

func (s *site) look(ctx context.Context, c state.Change) (standing forge.ProposalStatus, seen Followed, err error) {
	f, err := s.forge(ctx)
	if err == nil {
		standing, err = f.Status(ctx, proposalOf(c))
	}
	switch {
	case standing.State == forge.Merged:
		seen.Commit = cmp.Or(standing.MergeCommit, standing.BaseHead)
	case standing.State == forge.Closed && standing.ClosedByOutsider:
		seen.Closed, seen.Why = state.Abandoned, "it was closed by "+plain.Line(standing.By, reasonBytes/8)+", who is no maintainer"
	case standing.State == forge.Closed:
		seen.Closed, seen.Why = state.Rejected, plain.Line(cmp.Or(standing.Reason, "it was closed without a merge"), reasonBytes/2)
	case standing.State == forge.Open:
		seen.Taken = standing.Head != c.Pushed.Head
		// Where CI is the only judge, the result on a newer base is tested by pushing it.
		untested := s.cfg.TestSource == config.TestsForge && standing.BaseHead != c.Pushed.Base && !standing.Queued
		standing.Behind = standing.Behind || untested
	}
	seen.Poll = s.cfg.Forge.Poll.Duration()
	return standing, seen, err
}

// Peek finds out only whether the proposal has been merged, closed or taken over.
func (a *Activities) Peek(ctx context.Context, in Step) (Followed, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Followed, error) {
		_, seen, err := s.look(ctx, in.Change)
		return seen, err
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
	case checks.Verdict == forge.Pending && !checks.Missing:
		return engine.ChecksPending
	}
	return engine.ChecksUnknown
}

// judge works out the next move from the forge, the real diff and the config as they are now.
func (s *site) judge(ctx context.Context, in Step) (forge.ProposalStatus, Followed, error) {
	c := in.Change
	standing, seen, err := s.look(ctx, c)
	if err != nil || standing.State != forge.Open {
		return standing, seen, err
	}
	standing.Feedback = slices.DeleteFunc(standing.Feedback, func(f forge.Feedback) bool { return slices.Contains(c.Heard, f.ID) })
	// The diff that is judged is the one that would land: on the base that it was last tested on.
	d, err := atBench(ctx, s, slotGit, []string{c.Proof.Base}, func(b bench) (draft, error) {
		return b.draft(ctx, in, c.Proof.Version, "")
	})
	if err != nil {
		return standing, seen, err
	}
	seen.Move = engine.NextMove(&c, engine.Proposal{
		Head: standing.Head, BaseHead: standing.BaseHead, Conflict: standing.Conflict, Behind: standing.Behind,
		Review: standing.Review, Objector: standing.ChangesRequestedBy, NeedsReview: standing.NeedsReview, Queued: standing.Queued,
		Checks: checksOf(standing.Checks), ChecksDetail: plain.Line(standing.Checks.Detail, reasonBytes/3),
		NewFeedback: len(standing.Feedback) > 0, Reasons: s.review(c, d),
	}, s.cfg, in.Now)
	// A forge may be slow to show a merge that it was handed, which then looks dropped for a moment.
	seen.Handed = standing.Queued && (c.Handed || c.Landing || c.Drops > 0)
	return standing, seen, nil
}

// Follow looks at the proposal, and prepares the next move.
func (a *Activities) Follow(ctx context.Context, in Step) (Followed, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Followed, error) {
		standing, seen, err := s.judge(ctx, in)
		if err == nil && standing.State == forge.Merged && in.Change.Landing {
			s.removeBranch(ctx, in.Change)
		}
		// A merge that must be taken back comes before all else, and the move is made at the next look.
		if err != nil || standing.State != forge.Open || seen.Handed && !seen.Move.Keep {
			return seen, err
		}
		return s.prepare(ctx, in, standing, seen)
	})
}

func (s *site) prepare(ctx context.Context, in Step, standing forge.ProposalStatus, seen Followed) (Followed, error) {
	switch seen.Move.Kind {
	case engine.MoveAnswer:
		feedback := standing.Feedback[:min(len(standing.Feedback), feedbackPerRound)]
		for _, f := range feedback {
			seen.Heard = append(seen.Heard, f.ID)
		}
		return seen, s.tell(in, "review-"+engine.Digest(seen.Heard...), devcycle.Reviewed(feedback))
	case engine.MoveMendCI:
		log, err := s.failureLog(ctx, in.Change.Pushed.Head)
		if err != nil {
			return seen, err
		}
		return seen, s.tell(in, "checks", devcycle.ChecksFailed(standing.Checks.Detail, log))
	case engine.MoveWait:
		return seen, s.post(ctx, in.Change, waitingComment(seen.Move))
	}
	return seen, nil
}

// failureLog goes on without a log that may not be read: the names of the checks can be enough.
func (s *site) failureLog(ctx context.Context, commit string) (string, error) {
	hosted, err := s.hosted(ctx)
	if err != nil || hosted == nil {
		return "", err
	}
	log, err := hosted.FailureLog(ctx, commit)
	if refused, ok := errors.AsType[*fault.Final](err); ok {
		return "They could not be read: " + refused.Reason, nil
	}
	return log, err
}
