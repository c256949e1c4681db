package activities

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git"
)

// revertTrailer marks our revert, so that a retry finds it.
const revertTrailer = "Ooda-Revert"

// RollBackInput names the merges to revert, newest first.
type RollBackInput struct {
	Project string        `json:"project"`
	Merges  []state.Merge `json:"merges,omitempty"`
	At      time.Time     `json:"at"`
}

// Revert undoes an auto-merge that broke something, if the config allows that.
func (a *Activities) Revert(ctx context.Context, in StepInput) (state.RevertResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (state.RevertResult, error) {
		c := in.Change
		switch {
		case c.Doubt != "":
			return notReverted(c.ID, c.Doubt), nil
		case !s.cfg.Safety.EnableRollback:
			return state.RevertResult{Summary: fmt.Sprintf("Its commit %.8s stands, since safety.enable_rollback is off. %s", c.Commit, howToRevert(c.ID))}, nil
		}
		if _, err := s.checkBeforeWrite(ctx, c.ID); err != nil {
			return state.RevertResult{}, err
		}
		return s.revert(ctx, []state.Merge{{Change: c.ID, Title: c.Title(), Commit: c.Commit, Base: c.Pushed.Base, Patch: c.Pushed.Patch}}, in.Now, true)
	})
}

// RollBack undoes merges on the operator's order. It works under HALT.
func (a *Activities) RollBack(ctx context.Context, in RollBackInput) (state.RevertResult, error) {
	return withHeartbeat(ctx, a, in.Project, func(ctx context.Context, p *ProjectEnv) (state.RevertResult, error) {
		if len(in.Merges) == 0 {
			return state.RevertResult{Landed: true, Summary: "There was no merge to revert."}, nil
		}
		s, err := a.newStepEnv(p)
		if err != nil {
			return state.RevertResult{}, err
		}
		return s.revert(ctx, in.Merges, in.At, false)
	})
}

// revert adds one commit that reverts the merges, and nothing that anyone else did.
// Unasked, it does so only while the newest is the head.
func (s *stepEnv) revert(ctx context.Context, merges []state.Merge, when time.Time, unasked bool) (state.RevertResult, error) {
	var commits, lines []string
	for _, m := range merges {
		commits, lines = append(commits, m.Commit), append(lines, revertLine(m.Commit))
	}
	title := plain.BreakLinks(fmt.Sprintf("Revert %q", merges[0].Title))
	if len(merges) > 1 {
		title = fmt.Sprintf("Revert %d changes made by ooda", len(merges))
	}
	head, err := s.defaultHead(ctx)
	if err != nil {
		return state.RevertResult{}, err
	}
	key, body := engine.Digest(commits...), strings.Join(lines, "\n")
	return withCheckout(ctx, s, slotGit, []string{head}, func(co checkout) (state.RevertResult, error) {
		done, err := co.FindTrailer(ctx, head, revertTrailer, key)
		if err != nil {
			return state.RevertResult{}, err
		}
		if done != "" {
			// It has landed, so this moves nothing: it removes the branch, should a crash have left it.
			_, _ = s.openForge.Advance(ctx, revertBranch(done), done, done)
			return reverted(done), nil
		}
		if unasked && head != merges[0].Commit {
			return notReverted(merges[0].Change, commitOnTop), nil
		}
		ours, err := co.ownCommits(ctx, merges)
		if err != nil {
			return state.RevertResult{}, err
		}
		patch, conflicts, err := co.Revert(ctx, head, ours)
		switch {
		case err != nil:
			return state.RevertResult{}, err
		case len(conflicts) > 0:
			return state.RevertResult{Summary: "The revert conflicts with later commits, so do it by hand: " + strings.Join(conflicts, ", ")}, nil
		case len(patch) == 0:
			return state.RevertResult{Landed: true, Summary: "Someone has reverted it already."}, nil
		}
		commit, err := co.Commit(ctx, git.CommitSpec{
			Base: head, Patch: patch, When: when, Message: fmt.Sprintf("%s\n\n%s\n\n%s: %s", title, body, revertTrailer, key),
		})
		if err == nil {
			commit, err = co.sign(ctx, merges[0].Change, commit)
		}
		if err != nil {
			return state.RevertResult{}, err
		}
		return co.landRevert(ctx, forge.Draft{Branch: revertBranch(commit), Base: head, Head: commit, Title: title, Body: body})
	})
}

// ownCommits makes each merge's own patch a commit again. What landed may hold
// a person's commits too, or be several commits, as the merge method has it.
func (co checkout) ownCommits(ctx context.Context, merges []state.Merge) ([]string, error) {
	var commits []string
	for _, m := range merges {
		patch, err := co.env.readPatch(changeFolder(m.Change), m.Patch)
		if err != nil || len(patch) == 0 {
			return nil, fault.Finalf("the patch of change %s is no longer kept, so revert commit %.8s by hand", m.Change, m.Commit)
		}
		commit, err := co.Commit(ctx, git.CommitSpec{Base: m.Base, Patch: patch, Message: m.Change})
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

const commitOnTop = "another commit has landed on top of it"

func notReverted(change, doubt string) state.RevertResult {
	return state.RevertResult{Doubt: doubt, Summary: fmt.Sprintf("It may be innocent, and stands: %s. %s", doubt, howToRevert(change))}
}

func howToRevert(change string) string {
	return fmt.Sprintf("`ooda revert %s` proposes its revert.", change)
}

func revertLine(commit string) string { return fmt.Sprintf("This reverts commit %s.", commit) }

func revertBranch(commit string) string { return "auto/revert/" + engine.Digest(commit) }

func reverted(commit string) state.RevertResult {
	return state.RevertResult{Landed: true, Summary: fmt.Sprintf("Reverted by commit %.8s.", commit)}
}

// landRevert moves the default branch on to the revert, or proposes it if the branch will not have that.
func (co checkout) landRevert(ctx context.Context, d forge.Draft) (state.RevertResult, error) {
	if _, err := co.Push(ctx, co.project.Remote, d.Head, d.Branch); err != nil {
		return state.RevertResult{}, err
	}
	merge, err := co.env.openForge.Advance(ctx, d.Branch, d.Base, d.Head)
	switch {
	case err != nil || merge.Outcome == forge.Landed:
		return reverted(d.Head), err
	case merge.Outcome == forge.Moved:
		return state.RevertResult{}, fmt.Errorf("the default branch moved while %.8s was made", d.Head)
	}
	proposal, err := co.env.openForge.Propose(ctx, d)
	summary := fmt.Sprintf("The revert could not land (%s), so it waits for you to merge it: %s %s", merge.Reason, d.Branch, proposal.URL)
	return state.RevertResult{Summary: strings.TrimSpace(summary)}, err
}
