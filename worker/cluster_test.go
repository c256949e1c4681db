package worker

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
)

func TestAnotherHostOnTheSamePortIsNotOurServer(t *testing.T) {
	for address, ours := range map[string]bool{"127.0.0.1:7233": true, "localhost:7233": true, "cluster:7233": false, "localhost:7234": false} {
		assert.Equal(t, ours, reaches(address, "127.0.0.1:7233"), address)
	}
}

func TestARecordedClusterIsKept(t *testing.T) {
	home, first := store.HomeOf(t.TempDir()), ClusterAddress{Address: "first:7233"}
	require.NoError(t, os.MkdirAll(home.Path(), 0o700))
	move := func(to ClusterAddress, running bool) error {
		return Cluster{ClusterAddress: to}.adopt(t.Context(), home, "ooda/q", running)
	}
	require.NoError(t, move(first, false))
	require.NoError(t, move(ClusterAddress{Address: first.Address, Namespace: "default"}, false))
	require.ErrorContains(t, move(ClusterAddress{Address: "second:7233"}, false), "stop its workers")
	require.NoError(t, move(ClusterAddress{Address: "alias:7233"}, true))
	cluster, err := ClusterOf(home)
	require.NoError(t, err)
	assert.Equal(t, first, cluster)
}

// oneWorkflow is a Temporal on which one workflow runs, for the repository "ours".
type oneWorkflow struct {
	client.Client
	id string
}

func (o oneWorkflow) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if id != o.id {
		return nil, serviceerror.NewNotFound(id)
	}
	owner, err := converter.GetDefaultDataConverter().ToPayload("ours")
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{
		Status: enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
		Memo:   &commonpb.Memo{Fields: map[string]*commonpb.Payload{memoRepository: owner}},
	}}, err
}

func TestARenameLeavesNoWorkflowBehind(t *testing.T) {
	check := func(running, identity string, cycles int) error {
		return checkRename(t.Context(), oneWorkflow{id: running}, ProjectRef{Name: "new"}, state.State{Project: "old", CycleCount: cycles}, identity)
	}
	require.ErrorContains(t, check("ooda/old", "ours", 3), "set it back to old")
	require.Error(t, check("ooda/new", "ours", 3), "it is older than the snapshot")
	require.NoError(t, check("", "ours", 3), "an imported or restored snapshot")
	require.NoError(t, check("ooda/old", "theirs", 3))
	require.NoError(t, check("ooda/old", "ours", 0), "the config was broken at the first start")
}
