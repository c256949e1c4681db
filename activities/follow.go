package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

const (
	feedbackPerRound = 30
	// afterRefusal spaces out attempts at a merge that the branch's rules forbid.
	afterRefusal = 6 * time.Hour
)

// Followed is how a proposal stands, and what to do next.
type Followed struct {
	Commit string        `json:"commit,omitempty"` // it is merged
	Closed string        `json:"closed,omitempty"` // it was rejected, for this reason
	Move   engine.Move   `json:"move,omitzero"`
	Heard  []string      `json:"heard,omitempty"`  // all feedback answered, this move's included
	Handed bool          `json:"handed,omitempty"` // the forge merges it when its rules allow
	Poll   time.Duration `json:"poll_ns,omitempty"`
}

func proposalOf(c state.Change) forge.Proposal {
	return forge.Proposal{Branch: c.Branch, Base: c.Pushed.Base, Head: c.Pushed.Head, Number: c.Number, URL: c.URL}
}

func (s *site) look(ctx context.Context, c state.Change) (standing forge.Standing, seen Followed, err error) {
	f, err := s.forge(ctx)
	if err == nil {
		standing, err = f.Look(ctx, proposalOf(c))
	}
	switch standing.State {
	case forge.Merged:
		seen.Commit = cmp.Or(standing.MergeCommit, standing.BaseHead)
	case forge.Closed:
		seen.Closed = plain.Line(cmp.Or(standing.Reason, "it was closed without a merge"), reasonBytes/2)
	}
	seen.Poll = s.cfg.Forge.Poll.Duration()
	return standing, seen, err
}

// Peek finds out only whether the proposal has been merged or closed.
func (a *Activities) Peek(ctx context.Context, in Step) (Followed, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Followed, error) {
		_, seen, err := s.look(ctx, in.Change)
		return seen, err
	})
}

var checksOf = map[forge.Verdict]engine.Checks{
	forge.OursOnly: engine.ChecksOurs, forge.Pending: engine.ChecksPending, forge.Red: engine.ChecksRed, forge.Green: engine.ChecksGreen,
}

// judge works out the next move from the forge, the real diff and the config as they are now.
func (s *site) judge(ctx context.Context, in Step) (forge.Standing, Followed, error) {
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
		Head: standing.Head, BaseHead: standing.BaseHead, Conflict: standing.Conflict || standing.Behind,
		Approved: standing.Approved, NeedsReview: standing.NeedsReview, Queued: standing.Queued,
		Checks: checksOf[standing.Checks.Verdict], ChecksDetail: plain.Line(standing.Checks.Detail, reasonBytes/4),
		NewFeedback: len(standing.Feedback) > 0, Reasons: s.review(c, d),
	}, s.cfg, in.Now)
	seen.Handed = standing.Queued && (c.Handed || c.Landing)
	return standing, seen, nil
}

// Follow looks at the proposal, and prepares the next move.
func (a *Activities) Follow(ctx context.Context, in Step) (Followed, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Followed, error) {
		standing, seen, err := s.judge(ctx, in)
		if err == nil && standing.State == forge.Merged && in.Change.Handed {
			err = s.opened.Close(ctx, proposalOf(in.Change), "") // which, for a merged one, only removes its branch
		}
		if err != nil || standing.State != forge.Open {
			return seen, err
		}
		return s.prepare(ctx, in, standing, seen)
	})
}

func (s *site) prepare(ctx context.Context, in Step, standing forge.Standing, seen Followed) (Followed, error) {
	c := in.Change
	hosted, _ := s.hosted(ctx) // it is open by now, and only a hosted forge queues merges or runs CI
	if seen.Handed && !seen.Move.Keep {
		if err := hosted.Withdraw(ctx, proposalOf(c)); err != nil {
			return seen, err
		}
		seen.Handed = false
	}
	seen.Heard = c.Heard
	switch seen.Move.Kind {
	case engine.MoveAnswer:
		feedback := standing.Feedback[:min(len(standing.Feedback), feedbackPerRound)]
		var ids []string
		for _, f := range feedback {
			ids = append(ids, f.ID)
		}
		seen.Heard = append(seen.Heard, ids...)
		return seen, s.tell(in, "review-"+engine.Digest(ids...), devcycle.Reviewed(feedback))
	case engine.MoveMendCI:
		log, err := hosted.FailureLog(ctx, c.Pushed.Head)
		if err != nil {
			return seen, err
		}
		return seen, s.tell(in, "checks", devcycle.ChecksFailed(standing.Checks.Detail, log))
	case engine.MoveWait:
		return seen, s.opened.SetStatus(ctx, proposalOf(c), statusComment(seen.Move))
	}
	return seen, nil
}

func statusComment(move engine.Move) string {
	text := "**ooda is waiting:** " + plain.Markdown(move.Wait.Why) + "."
	if move.Approval.ID != "" {
		text += fmt.Sprintf("\n\nMerge or approve this pull request, or run `ooda approve %s`. Close it to reject it.", move.Approval.ID)
	}
	return text
}

// Merge judges level, gates and HALT once more, and lands exactly the head that was judged.
func (a *Activities) Merge(ctx context.Context, in Step) (Followed, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Followed, error) {
		c := in.Change
		standing, seen, err := s.judge(ctx, in)
		if err != nil || standing.State != forge.Open {
			return seen, err
		}
		if seen.Move.Kind != engine.MoveMerge || seen.Move.Auto != c.Auto {
			seen.Move.Kind = "" // something has changed: look again
			return seen, nil
		}
		if _, err := s.clearToWrite(ctx, c.ID); err != nil {
			return seen, err
		}
		landing, err := s.opened.Merge(ctx, proposalOf(c), forge.Merge{
			Onto: c.Proof.Base, Title: plain.Inert(c.Action.Title), Message: mergeMessage(c),
		})
		if err != nil {
			return seen, err
		}
		seen.Move.Kind, seen.Move.Wait = engine.MoveWait, state.Wait{For: state.ForPerson, Why: plain.Line(landing.Reason, reasonBytes/2)}
		switch landing.Outcome {
		case forge.Landed:
			seen.Commit = landing.Commit
			return seen, nil
		case forge.Moved:
			seen.Move.Kind = ""
			return seen, nil
		case forge.Handed:
			seen.Handed, seen.Move.Wait = true, engine.WaitForForge()
		case forge.Refused:
			seen.Move.After = afterRefusal
		}
		return seen, s.opened.SetStatus(ctx, proposalOf(c), statusComment(seen.Move))
	})
}

func mergeMessage(c state.Change) string {
	message := fmt.Sprintf("Written by ooda's %s skill, as change %s.", c.Skill, c.ID)
	if t := c.Proof.Tests; t != nil && t.Counted {
		message += fmt.Sprintf("\nTests: %d passed, %d failed, %d skipped.", t.Passed, t.Failed, t.Skipped)
	}
	return message
}

// Withdraw takes back a merge that was left to the forge. It is the one write that HALT asks for.
func (a *Activities) Withdraw(ctx context.Context, in Step) (None, error) {
	return attend(ctx, a, in.Project, func(ctx context.Context, p *Project) (None, error) {
		s, err := a.open(p)
		if err != nil {
			return None{}, err
		}
		hosted, err := s.hosted(ctx)
		if err != nil || hosted == nil {
			return None{}, err
		}
		return None{}, hosted.Withdraw(ctx, proposalOf(in.Change))
	})
}

// Close ends the proposal of a change that will not be merged. A branch that a person has taken over stays open.
func (a *Activities) Close(ctx context.Context, in Step) (Followed, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Followed, error) {
		c := in.Change
		standing, seen, err := s.look(ctx, c)
		if err != nil || standing.State == forge.Merged || standing.State == forge.Open && standing.Head != c.Pushed.Head {
			return seen, err
		}
		reason := fmt.Sprintf("%s. %s", c.Outcome, c.Reason)
		return seen, s.opened.Close(ctx, proposalOf(c), reason)
	})
}
