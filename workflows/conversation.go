package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
)

// runConversation is the model's tool loop. Each model call and each tool call is an
// activity of its own, so a crash repeats at most the one in flight. It moves
// the conversation on until the model has finished, something is needed, or it is interrupted.
func runConversation(ctx workflow.Context, conv *activities.Conversation, interrupted func() bool) (activities.CallResult, error) {
	for {
		next := act.CallModel
		if conv.Cursor.Done < conv.Cursor.Calls {
			next = act.RunTool
		}
		progress, err := run(ctx, next, *conv)
		if err != nil {
			return progress, err
		}
		conv.Cursor, conv.Work.Patch = progress.Cursor, progress.Patch
		conv.Work.Message = cmp.Or(progress.Message, conv.Work.Message)
		conv.Worked += progress.Took
		if progress.Stops() || interrupted() {
			return progress, nil
		}
	}
}
