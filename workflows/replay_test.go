package workflows_test

import (
	"compress/gzip"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/ooda/ooda/workflows"
)

// A failure here means that the code would strand a running project. testdata/README.md says what to do.
func TestRecordedHistoriesReplay(t *testing.T) {
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	require.NoError(t, err)
	replayer.RegisterWorkflow(workflows.Project)
	replayer.RegisterWorkflow(workflows.Cycle)
	replayer.RegisterWorkflow(workflows.Change)

	paths, err := filepath.Glob(filepath.Join("testdata", "*", "*.json.gz"))
	require.NoError(t, err)
	recorded := map[string]bool{}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			file, err := os.Open(path)
			require.NoError(t, err)
			defer func() { _ = file.Close() }()
			text, err := gzip.NewReader(file)
			require.NoError(t, err)
			history, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
			require.NoError(t, err)
			recorded[history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName()] = true
			require.NoError(t, replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history))
		})
	}
	assert.Equal(t, map[string]bool{"Project": true, "Cycle": true, "Change": true}, recorded)
}
