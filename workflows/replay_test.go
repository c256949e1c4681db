package workflows_test

import (
	"compress/gzip"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/workflows"
)

const (
	recordAgain  = "go test ./e2e/loop -run TestRecordHistories -record current"
	replayAdvice = `The workflows' commands have changed. If that is meant:
  1. Raise workflows.Rules, unless it has been raised since the last release.
  2. Record the histories again: ` + recordAgain + `
Do not use workflow.GetVersion. workflows/testdata/README.md says why.`
)

// histories returns those of a set in testdata whose names match a pattern, by name.
func histories(t *testing.T, set, pattern string) map[string][]*historypb.HistoryEvent {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", set, pattern+".json.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, paths, "record them: "+recordAgain)
	all := map[string][]*historypb.HistoryEvent{}
	for _, path := range paths {
		file, err := os.Open(path)
		require.NoError(t, err)
		text, err := gzip.NewReader(file)
		require.NoError(t, err)
		history, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
		require.NoError(t, err)
		require.NoError(t, file.Close())
		all[filepath.Base(path)] = history.GetEvents()
	}
	return all
}

// replay runs a history against today's workflows, with change in the place of Change.
func replay(events []*historypb.HistoryEvent, change func(workflow.Context, workflows.ChangeInput) error) error {
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return err
	}
	replayer.RegisterWorkflow(workflows.Project)
	replayer.RegisterWorkflow(workflows.Cycle)
	replayer.RegisterWorkflow(workflows.Search)
	replayer.RegisterWorkflowWithOptions(change, workflow.RegisterOptions{Name: "Change"})
	if err := replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), &historypb.History{Events: events}); err != nil {
		return fmt.Errorf("%w\n\n%s", err, replayAdvice)
	}
	return nil
}

func TestRecordedHistoriesReplay(t *testing.T) {
	for name, events := range histories(t, "current", "*") {
		memo := events[0].GetWorkflowExecutionStartedEventAttributes().GetMemo()
		require.Equal(t, workflows.Rules, workflows.RulesOf(memo), "%s was recorded under other rules: %s", name, recordAgain)
		require.NoError(t, replay(events, workflows.Change), name)
	}
}

func TestAChangeOfCommandsFailsReplayAndSaysWhatToDo(t *testing.T) {
	sleepsFirst := func(ctx workflow.Context, in workflows.ChangeInput) error {
		if err := workflow.Sleep(ctx, time.Second); err != nil {
			return err
		}
		return workflows.Change(ctx, in)
	}
	for name, events := range histories(t, "current", "merge-*-change") {
		err := replay(events, sleepsFirst)
		require.ErrorContains(t, err, "Raise workflows.Rules", name)
		require.ErrorContains(t, err, recordAgain, name)
	}
}

func TestRecordedHistoriesRunEveryActivity(t *testing.T) {
	ran := map[string]bool{}
	for _, events := range histories(t, "current", "*") {
		for _, e := range events {
			ran[e.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName()] = true
			ran[workflows.LocalActivityOf(e.GetMarkerRecordedEventAttributes())] = true
		}
	}
	for method := range reflect.TypeFor[*activities.Activities]().Methods() {
		assert.True(t, ran[method.Name], "no history runs %s: have a scenario in e2e/loop/record_test.go run it, then: %s", method.Name, recordAgain)
	}
}
