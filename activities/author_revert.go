package activities

import (
	"context"
	"fmt"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// revertAuthor undoes a commit.
type revertAuthor struct{ *stepEnv }

// begin makes the patch that undoes a culprit on the default branch as it is now.
func (s revertAuthor) begin(ctx context.Context, in StepInput, _ devcycle.Brief, begun BeginResult) (_ BeginResult, err error) {
	if begun.Work.Base, err = s.defaultHead(ctx); err != nil {
		return begun, err
	}
	return withCheckout(ctx, s.stepEnv, slotGit, []string{begun.Work.Base}, func(co checkout) (BeginResult, error) {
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
