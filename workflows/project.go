package workflows

import (
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

const (
	// idlePoll is how often a project that cannot go on looks again unprompted.
	idlePoll = 10 * time.Minute
	// deliveryWindow is how long a notification is tried.
	deliveryWindow = 24 * time.Hour
)

// ProjectInput is a Project's whole durable state.
type ProjectInput struct {
	State state.State `json:"state"`
	// HistoryLimit, if set, is the number of events after which the Project and its Changes continue as new.
	HistoryLimit int `json:"history_limit,omitempty"`
}

// Project is the sole owner of a repository's state and budget. It runs one
// Cycle at a time, starts Changes, and receives every operator signal.
func Project(ctx workflow.Context, in ProjectInput) error {
	p := &project{ProjectInput: in, sent: map[string]int{}}
	p.State.Position = state.Position{
		Number: in.State.Position.Number + 1, Run: workflow.GetInfo(ctx).WorkflowExecution.RunID, Read: map[string]int{},
	}
	p.listen(ctx)
	if err := p.answerQueries(ctx); err != nil {
		return err
	}
	return p.run(ctx)
}

type project struct {
	ProjectInput
	inboxes    []inbox
	folder     activities.ReadFolderResult
	cycle      *runningCycle
	search     runningSearch
	background []background
	sent       map[string]int // by change: the serial of the orders that it has
	timer      wakeTimer
	savedNotes int // how many of State.Learned the last save held
}

// run brings everything up to date, then sleeps in one place until a signal, a
// timer or finished work wakes it.
func (p *project) run(ctx workflow.Context) error {
	for ctx.Err() == nil {
		p.receive(ctx)
		p.readFolder(ctx)
		p.advanceCycle(ctx)
		p.syncHaltFile(ctx)
		// What is started or ordered below is in the snapshot first.
		if err := p.save(ctx); err != nil {
			return err
		}
		if p.launchChanges(ctx) {
			continue
		}
		p.sendOrders(ctx)
		p.startBackground(ctx)
		p.startRecheck(ctx)
		p.advanceSearch(ctx)
		if p.unread() {
			continue
		}
		// Nothing blocks between the check above and this return, so no signal is left behind.
		if p.mayContinueAsNew(ctx) {
			return workflow.NewContinueAsNewError(ctx, Project, p.ProjectInput)
		}
		p.sleep(ctx)
	}
	return ctx.Err()
}

// mayContinueAsNew reports whether the history is full, and nothing runs that would not outlive this run.
func (p *project) mayContinueAsNew(ctx workflow.Context) bool {
	busy := p.cycle != nil || p.State.Rollback != nil || p.isRunning(backgroundRecheck) || p.isRunning(backgroundSearch)
	return !busy && historyFull(ctx, p.HistoryLimit)
}

func (p *project) apply(ctx workflow.Context, e state.Event) {
	e.At = workflow.Now(ctx).UTC()
	engine.Apply(&p.State, e)
}

func (p *project) answerQueries(ctx workflow.Context) error {
	if err := workflow.SetQueryHandler(ctx, QueryStatus, func() (state.Status, error) {
		return engine.StatusOf(&p.State, workflow.Now(ctx).UTC()), nil
	}); err != nil {
		return err
	}
	if err := workflow.SetQueryHandler(ctx, QueryState, func() (state.State, error) { return p.State, nil }); err != nil {
		return err
	}
	halts := workflow.GetSignalChannel(ctx, SignalHalt)
	return workflow.SetQueryHandler(ctx, QueryGate, func() (activities.Gate, error) {
		return activities.Gate{
			Halting: p.State.Halt.Pending || halts.Len() > 0, Alarmed: p.State.Alarmed(), Critical: p.State.Critical(),
			SentBack: p.State.SentBack(),
		}, nil
	})
}

// readFolder reads the HALT file and the config, and whether this worker may start the next cycle.
func (p *project) readFolder(ctx workflow.Context) {
	folder, err := runLocal(ctx, act.ReadFolder, activities.ReadFolderInput{
		Project: p.State.Project, Known: p.State.Policy, Cycle: p.State.CycleCount + 1,
	})
	if err != nil {
		folder.FolderStatus = state.FolderStatus{Halted: p.State.Halt.File, Reason: p.State.Halt.Reason, Problem: activities.Message(err)}
	}
	p.folder = folder
	p.apply(ctx, state.Event{Folder: &folder.FolderStatus})
}

// syncHaltFile makes the HALT file match the signals and breakers. Until it is
// written, the pending halt holds by itself, and only a resume signal lifts it.
func (p *project) syncHaltFile(ctx workflow.Context) {
	order := activities.HaltInput{Project: p.State.Project, Reason: p.State.Halt.Reason}
	if p.State.Halt.Pending {
		if _, err := runLocal(ctx, act.WriteHalt, order); err != nil && !p.State.Halt.Lifting {
			workflow.GetLogger(ctx).Error("The HALT file cannot be written; the halt holds all the same", "error", err)
			return
		}
		p.apply(ctx, state.Event{Written: true})
	}
	if p.State.Halt.Lifting {
		lifted, err := runLocal(ctx, act.LiftHalt, order)
		if err != nil {
			lifted.Refusal = activities.Message(err)
		}
		p.apply(ctx, state.Event{Lifted: &lifted})
		p.readFolder(ctx)
	}
}

// launchChanges starts the workflow of each change that is recorded and has none, and reports whether it started any.
func (p *project) launchChanges(ctx workflow.Context) (launched bool) {
	for _, c := range p.State.OpenChanges() {
		if c.Started {
			continue
		}
		in := ChangeInput{Project: p.State.Project, Change: c.Change, Orders: c.Orders, HistoryLimit: p.HistoryLimit}
		in.Brief.Rejections = p.State.Domain(c.Action.Domain).Rejections
		if action := p.State.Action(c.Action.ID); action != nil {
			in.Brief.Task = action.Task
		}
		child := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID:            ChangeID(p.State.Project, c.ID),
			ParentClosePolicy:     enumspb.PARENT_CLOSE_POLICY_ABANDON,
			WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
			WorkflowTaskTimeout:   TaskTimeout,
			Memo:                  Memo(),
			StaticSummary:         plain.Clip(plain.Markdown(c.Action.Title), summaryBytes),
		})
		child, _ = workflow.NewDisconnectedContext(child)
		err := workflow.ExecuteChildWorkflow(child, Change, in).GetChildWorkflowExecution().Get(ctx, nil)
		if err != nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			workflow.GetLogger(ctx).Error("A change did not start, and will be tried again", "change", c.ID, "error", err)
			continue
		}
		p.apply(ctx, state.Event{Launched: c.ID})
		launched = true
	}
	return launched
}

// sendOrders tells each change what is new. One that is gone is found by the worker.
func (p *project) sendOrders(ctx workflow.Context) {
	for _, c := range p.State.OpenChanges() {
		if c.Started && c.Orders.Serial > max(p.sent[c.ID], c.OrdersSeen) {
			p.sent[c.ID] = c.Orders.Serial
			err := workflow.SignalExternalWorkflow(ctx, ChangeID(p.State.Project, c.ID), "", signalOrders, c.Orders).Get(ctx, nil)
			if err != nil {
				workflow.GetLogger(ctx).Debug("A change did not get its orders", "change", c.ID, "error", err)
			}
		}
	}
}

// save writes the snapshot. If that is newer than this run, the run ends, and a worker goes on from the snapshot or says why not.
func (p *project) save(ctx workflow.Context) error {
	p.State.Position.Event, p.State.Position.At = workflow.GetInfo(ctx).GetCurrentHistoryLength(), workflow.Now(ctx).UTC()
	p.savedNotes = len(p.State.Learned)
	saved, err := runLocal(ctx, act.Save, p.State)
	if saved.Refusal != "" {
		return temporal.NewNonRetryableApplicationError(saved.Refusal, string(activities.KindFinal), nil)
	}
	if err != nil {
		workflow.GetLogger(ctx).Error("The snapshot cannot be written; Temporal still holds the state", "error", err)
	} else {
		p.State.Journal = nil
	}
	workflow.SetCurrentDetails(ctx, describeProject(engine.StatusOf(&p.State, workflow.Now(ctx))))
	return nil
}
