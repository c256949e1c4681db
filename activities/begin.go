package activities

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/store"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// StepInput is the input of a Change's steps.
type StepInput struct {
	Project string       `json:"project"`
	Change  state.Change `json:"change"`
	Now     time.Time    `json:"now"`
}

// folder is where the change's files are, within the state folder.
func (s StepInput) folder() string { return path.Join("changes", s.Change.ID) }

// Brief is what only the Project knows of a change's job.
type Brief struct {
	Task       string   `json:"task,omitempty"`
	Rejections []string `json:"rejections,omitempty"`
}

// BeginInput is the input of Begin.
type BeginInput struct {
	StepInput
	Brief Brief `json:"brief,omitzero"`
}

// BeginResult is where a change starts from.
type BeginResult struct {
	Work state.Version `json:"work"`
	Cap  units.Money   `json:"cap_usd"`
	// Fatal and Obsolete are as in a test's result.
	Fatal    string `json:"fatal,omitempty"`
	Obsolete string `json:"obsolete,omitempty"`
}

// Begin gathers in the change's folder all that it needs, and briefs the model if there is to be one.
func (a *Activities) Begin(ctx context.Context, in BeginInput) (BeginResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (begun BeginResult, err error) {
		if err := s.checkCommitter(ctx); err != nil {
			return begun, err
		}
		c := in.Change
		skill, _ := s.skills.Find(c.Skill)
		brief := devcycle.Brief{
			Title: c.Action.Title, Task: s.vault.Redact(in.Brief.Task), Rejections: in.Brief.Rejections,
			Evidence: engine.Evidence(s.home.Saved(c.Action.Domain, c.Action.Skill), c.Action),
			Mission:  s.cfg.Mission,
		}
		if err := store.WriteJSON(s.home.Change(c.ID, store.BriefFile), brief); err != nil {
			return begun, err
		}
		begun = BeginResult{Work: c.Work, Cap: skill.Cap(s.cfg)}
		if c.Action.Reverts != "" {
			return s.beginRevert(ctx, in.StepInput, begun)
		}
		if c.Scripted {
			patch, err := s.readPatch("", c.Work.Patch)
			if err == nil {
				begun.Work.Patch, err = s.savePatch(in.folder(), patch)
			}
			return begun, err
		}
		if begun.Work.Base, err = s.defaultHead(ctx); err != nil {
			return begun, err
		}
		brief, err = withCheckout(ctx, s, slotGit, []string{begun.Work.Base}, func(co checkout) (devcycle.Brief, error) {
			return co.completeBrief(ctx, brief, c, begun.Work.Base)
		})
		if err != nil {
			return begun, err
		}
		return begun, s.beginConversation(ctx, in.folder(), skill.Body, brief.Text, false, devcycle.Tools()...)
	})
}

// beginRevert makes the patch that undoes a culprit on the default branch as it is now.
func (s *stepEnv) beginRevert(ctx context.Context, in StepInput, begun BeginResult) (_ BeginResult, err error) {
	if begun.Work.Base, err = s.defaultHead(ctx); err != nil {
		return begun, err
	}
	return withCheckout(ctx, s, slotGit, []string{begun.Work.Base}, func(co checkout) (BeginResult, error) {
		culprit := in.Change.Action.Reverts
		if kept, _ := co.IsAncestor(ctx, culprit, begun.Work.Base); !kept { // git does not know a commit that is gone
			begun.Obsolete = "the default branch no longer has that commit"
			return begun, ctx.Err()
		}
		commits := []string{culprit}
		if id := in.Change.Action.Undoes; id != "" {
			record, _, _ := s.home.Record(id) // once its files are pruned, the commit that landed has to do
			if own, err := co.ownCommits(ctx, []state.Merge{{Change: id, Base: record.Pushed.Base, Patch: record.Pushed.Patch}}); err == nil {
				commits = own
			}
		}
		patch, conflicts, err := co.Revert(ctx, begun.Work.Base, commits)
		switch {
		case err != nil:
		case len(conflicts) > 0:
			begun.Fatal = fmt.Sprintf("the revert of %.12s conflicts with later commits, so do it by hand: %s", culprit, plain.List(conflicts, namesBytes))
		case len(patch) == 0:
			begun.Obsolete = "someone has reverted it already"
		default:
			begun.Work.Patch, err = s.savePatch(in.folder(), patch)
		}
		return begun, err
	})
}
