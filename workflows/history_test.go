package workflows_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/workflows"
)

// recordedSets are the folders of testdata: each release's, and today's.
var recordedSets = []string{"b6f685c", "current"}

func readProject(t *testing.T, events []*historypb.HistoryEvent) *workflows.ProjectRun {
	t.Helper()
	run, err := workflows.ReadProject("run", events)
	require.NoError(t, err)
	return run
}

// Each history is cut where a kill could have cut it.
func TestASignalIsUnreadUntilTheRunHasSavedIt(t *testing.T) {
	for _, set := range recordedSets {
		var halts, answers int
		for name, events := range histories(t, set, "*-project") {
			for i, e := range events {
				if e.GetWorkflowExecutionSignaledEventAttributes() == nil {
					continue
				}
				run, s := readProject(t, events[:i+1]), state.State{}
				unread, position := run.Unread(&s)
				require.NotEmpty(t, unread, "%s, event %d", name, e.GetEventId())
				switch last := unread[len(unread)-1]; {
				case last.Halt != nil:
					halts++
				case last.Answer != nil:
					assert.Regexp(t, `^\w{8}(-merge-|$)`, last.Answer.ID, "a change or its question")
					answers++
				}

				s.Position = position
				again, _ := run.Unread(&s)
				assert.Empty(t, again, "a restart that was cut short takes no signal twice")
			}
			unread, _ := readProject(t, events).Unread(&state.State{})
			for _, e := range unread { // a worker's last "look" may be unread
				assert.True(t, e.Halt == nil && e.Answer == nil && e.Task == nil && !e.Resume, "%s: %+v has been read", name, e)
			}
		}
		assert.GreaterOrEqual(t, halts, 3, set)
		assert.Equal(t, 3, answers, set)
	}
}

func TestASnapshotsPositionSaysWhichSignalsItHolds(t *testing.T) {
	for _, events := range histories(t, "b6f685c", "approval-*-project") {
		end := events[len(events)-1].GetEventTime().AsTime()
		tasks := func(p state.Position) (texts []string) {
			unread, _ := readProject(t, events).Unread(&state.State{Position: p})
			for _, e := range unread {
				if e.Task != nil {
					texts = append(texts, *e.Task)
				}
			}
			return texts
		}
		assert.Equal(t, []string{"Write a short AGENTS.md"}, tasks(state.Position{Number: 1, Run: "run", At: end, Read: map[string]int{"task": 1}}))
		assert.Empty(t, tasks(state.Position{Number: 1, Run: "run", At: end, Read: map[string]int{"task": 2}}))
		assert.Empty(t, tasks(state.Position{Number: 2, Run: "a later one", At: end}))
	}
}

func TestAChangesLastRecordIsFoundInItsHistory(t *testing.T) {
	for _, set := range recordedSets {
		for name, events := range histories(t, set, "merge-*-change") {
			var merging bool
			seq := 0
			for i, e := range events {
				record, found := workflows.LastRecord(events[:i+1])
				require.True(t, found, "%s, event %d", name, e.GetEventId())
				require.GreaterOrEqual(t, record.Seq, seq)
				seq = record.Seq
				if e.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == "Merge" {
					merging = record.Merging && record.AutoMerge
				}
			}
			assert.True(t, merging, "%s: the merge is known as our own from its start", set)
			last, _ := workflows.LastRecord(events)
			assert.Equal(t, state.Done, last.Stage)
		}
	}
}
