package workflows

import (
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

const backgroundSearch = "search"

// runningSearch is the Search that was last started.
type runningSearch struct {
	id     string
	cancel workflow.CancelFunc
}

// advanceSearch starts the search that the state holds, once it has cancelled and seen the end of any other.
func (p *project) advanceSearch(ctx workflow.Context) {
	s := p.State.Search
	if p.isRunning(backgroundSearch) {
		if s == nil || s.ID != p.search.id {
			p.search.cancel()
		}
		return
	}
	// A full history is handed over first, or one search after another could keep it from that.
	if !engine.SearchRuns(&p.State) || p.mayContinueAsNew(ctx) {
		return
	}
	child, cancel := workflow.WithCancel(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:            SearchID(p.State.Project, s.ID),
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		WorkflowTaskTimeout:   TaskTimeout,
		WaitForCancellation:   true,
		Memo:                  Memo(),
	}))
	ref := activities.SearchRef{Project: p.State.Project, ID: s.ID, Domain: s.Domain}
	p.search = runningSearch{s.ID, cancel}
	p.background = append(p.background, background{backgroundSearch, workflow.ExecuteChildWorkflow(child, Search, ref), func(f workflow.Future) state.Event {
		var end state.SearchProgress
		if err := f.Get(ctx, &end); err != nil {
			kind, _ := activities.KindOf(err)
			end = state.SearchProgress{ID: ref.ID, Done: kind != activities.KindHalted, Failure: activities.Message(err), Outage: kind == activities.KindWait}
		}
		return state.Event{Searched: &end}
	}})
}
