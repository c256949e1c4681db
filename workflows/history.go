package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/state"
)

// This file reads histories without replaying them, so it must understand those of every release.

// ProjectRun is what the history of one run of a Project tells.
type ProjectRun struct {
	Start    state.State // its input
	Children []string    // the ids of the workflows that it, or an earlier run, may have left running

	id        string
	signals   []*historypb.HistoryEvent
	savedUpTo int64 // the signals before this event are in a snapshot that the run wrote
}

// ReadProject reads the history of the run with an id.
func ReadProject(id string, events []*historypb.HistoryEvent) (*ProjectRun, error) {
	if len(events) == 0 {
		return nil, fmt.Errorf("run %s has no history", id)
	}
	var in ProjectInput
	if err := json.Unmarshal(first(events[0].GetWorkflowExecutionStartedEventAttributes().GetInput()), &in); err != nil {
		return nil, fmt.Errorf("read the input of run %s: %w", id, err)
	}
	r := &ProjectRun{id: id, Start: in.State}
	for _, c := range r.Start.OpenChanges() {
		r.Children = append(r.Children, ChangeID(r.Start.Project, c.ID))
	}
	var task, received int64 // the workflow task at hand, and the one in which the loop last read its signals
	for _, e := range events {
		switch attributes := e.GetAttributes().(type) {
		case *historypb.HistoryEvent_WorkflowExecutionSignaledEventAttributes:
			r.signals = append(r.signals, e)
		case *historypb.HistoryEvent_StartChildWorkflowExecutionInitiatedEventAttributes:
			r.Children = append(r.Children, attributes.StartChildWorkflowExecutionInitiatedEventAttributes.GetWorkflowId())
		case *historypb.HistoryEvent_ChildWorkflowExecutionCompletedEventAttributes:
			done := attributes.ChildWorkflowExecutionCompletedEventAttributes.GetWorkflowExecution().GetWorkflowId()
			r.Children = slices.DeleteFunc(r.Children, func(child string) bool { return child == done })
		case *historypb.HistoryEvent_WorkflowTaskStartedEventAttributes:
			task = e.GetEventId()
		case *historypb.HistoryEvent_MarkerRecordedEventAttributes:
			// Each turn of the loop reads its signals, looks, and later saves.
			switch marker := attributes.MarkerRecordedEventAttributes; LocalActivityOf(marker) {
			case "ReadFolder", "Look": // the first release's name for it
				received = cmp.Or(received, task)
			case "Save":
				if marker.GetFailure() == nil && decode[activities.SaveResult](first(marker.GetDetails()["result"])).Refusal == "" {
					r.savedUpTo = max(r.savedUpTo, received)
				}
				received = 0
			}
		}
	}
	return r, nil
}

// LocalActivityOf returns the name of the local activity whose result a marker records, or "".
func LocalActivityOf(marker *historypb.MarkerRecordedEventAttributes) string {
	return decode[struct{ ActivityType string }](first(marker.GetDetails()["data"])).ActivityType
}

// Number is the run's place among the project's runs.
func (r *ProjectRun) Number() int { return r.Start.Position.Number + 1 }

// Saved reports whether the run has written a snapshot.
func (r *ProjectRun) Saved() bool { return r.savedUpTo > 0 }

// Unread returns the run's signals that a state does not hold, oldest first, and the state's position once it does.
func (r *ProjectRun) Unread(s *state.State) (events []state.Event, next state.Position) {
	was := s.Position
	if was.Run == "" { // the first release saved no position, but no cycle ended with a signal unread
		was.At = s.LastCycle
	}
	read := map[string]int{}
	next = was
	for _, e := range r.signals {
		signal := e.GetWorkflowExecutionSignaledEventAttributes()
		name, sent := signal.GetSignalName(), e.GetEventTime().AsTime()
		at := slices.IndexFunc(signalKinds, func(kind signalKind) bool { return kind.name == name })
		if at < 0 {
			continue
		}
		read[name]++
		// The time matters to a database that was put back, whose counts are those of an earlier day.
		unread := sent.After(was.At) && e.GetEventId() > r.savedUpTo
		if unread || was.Run == r.id && read[name] > was.Read[name] {
			events = append(events, signalKinds[at].event(first(signal.GetInput())))
			if sent.After(next.At) {
				next.At = sent
			}
		}
	}
	switch {
	case was.Run == r.id:
		next.Read = read
		for name, n := range was.Read {
			next.Read[name] = max(read[name], n)
		}
	case was.Number < r.Number():
		next = state.Position{Number: r.Number(), Run: r.id, At: next.At, Read: read}
	}
	return events, next
}

// LastRecord returns the newest record in the history of a run of a Change:
// its input, its last report, or the input of its last activity.
func LastRecord(events []*historypb.HistoryEvent) (record state.Change, found bool) {
	for _, e := range slices.Backward(events) {
		if report := e.GetSignalExternalWorkflowExecutionInitiatedEventAttributes(); report.GetSignalName() == signalProgress {
			record = *decode[state.Change](first(report.GetInput()))
			return record, record.ID != ""
		}
		input := cmp.Or(e.GetActivityTaskScheduledEventAttributes().GetInput(), e.GetWorkflowExecutionStartedEventAttributes().GetInput())
		// A conversation's steps hold no record. An end counts once it is reported, which is after its last steps.
		if record = decode[activities.StepInput](first(input)).Change; record.ID != "" && record.Open() {
			return record, true
		}
	}
	return record, false
}

func first(payloads *commonpb.Payloads) []byte {
	if len(payloads.GetPayloads()) == 0 {
		return nil
	}
	return payloads.GetPayloads()[0].GetData()
}
