package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
)

// runConversation is the model's tool loop. Each model call and each tool call is an
// activity of its own, so a crash repeats at most the one in flight. It moves
// talk on until the model has finished, something is needed, or it is interrupted.
func runConversation(ctx workflow.Context, talk *activities.Conversation, interrupted func() bool) (activities.CallResult, error) {
	for {
		next := act.CallModel
		if talk.Cursor.Done < talk.Cursor.Calls {
			next = act.RunTool
		}
		progress, err := run(ctx, next, *talk)
		if err != nil {
			return progress, err
		}
		talk.Cursor, talk.Work.Patch = progress.Cursor, progress.Patch
		talk.Worked += progress.Took
		if progress.Stops() || interrupted() {
			return progress, nil
		}
	}
}
