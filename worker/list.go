package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/workflows"
)

const (
	// queueTimeout is how long a task queue may go without an answer before the rest of its projects are given up.
	queueTimeout    = 5 * time.Second
	parallelQueries = 16 // on each task queue
	listTimeout     = 30 * time.Second
)

// ProjectStatus is a running project's answer to ListProjects.
type ProjectStatus struct {
	Project string        `json:"project"`
	Queue   string        `json:"queue"`
	Status  *state.Status `json:"status"`          // nil if it did not answer
	Error   string        `json:"error,omitempty"` // why not
}

// ListProjects asks every running project for its status, and returns them by name.
// A task queue that no worker polls costs one wait, however many projects it has.
func ListProjects(ctx context.Context, c client.Client) ([]ProjectStatus, error) {
	projects, err := listRunning(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("listing the projects: %w", err)
	}
	queues := map[string][]*ProjectStatus{}
	for i, p := range projects {
		queues[p.Queue] = append(queues[p.Queue], &projects[i])
	}
	var asking sync.WaitGroup
	for _, queue := range queues {
		asking.Go(func() { queryQueue(ctx, c, queue) })
	}
	asking.Wait()
	return projects, ctx.Err()
}

func listRunning(ctx context.Context, c client.Client) ([]ProjectStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	queues := map[string]string{} // by project, since one that continues as new may be listed twice
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType = 'Project' AND ExecutionStatus = 'Running'"}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		page, err := c.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, run := range page.GetExecutions() {
			if name, ours := strings.CutPrefix(run.GetExecution().GetWorkflowId(), workflows.ProjectID("")); ours {
				queues[name] = run.GetTaskQueue()
			}
		}
		request.NextPageToken = page.GetNextPageToken()
	}
	projects := []ProjectStatus{}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		projects = append(projects, ProjectStatus{Project: name, Queue: queues[name]})
	}
	return projects, nil
}

func queryQueue(ctx context.Context, c client.Client, projects []*ProjectStatus) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	timeout := time.AfterFunc(queueTimeout, giveUp)
	defer timeout.Stop()
	var asking errgroup.Group
	asking.SetLimit(parallelQueries)
	for _, p := range projects {
		asking.Go(func() error {
			status, err := Query[state.Status](ctx, c, p.Project, workflows.QueryStatus)
			switch {
			case err == nil:
				p.Status = &status
				timeout.Reset(queueTimeout)
			case ctx.Err() != nil:
				p.Error = "no worker answers"
			default:
				p.Error = err.Error()
			}
			return nil
		})
	}
	_ = asking.Wait() // each project holds its own error
}

// WaitingForPerson counts the changes that wait for a person.
func WaitingForPerson(s *state.Status) (n int) {
	for _, c := range s.Changes {
		if c.Open && (c.WaitsFor == state.ForPerson || c.Status == state.AwaitingApproval) {
			n++
		}
	}
	return n
}
