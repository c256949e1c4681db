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
	// surveyPatience is how long a task queue may go without an answer before the rest of its projects are given up.
	surveyPatience = 5 * time.Second
	surveyAtOnce   = 16 // on each task queue
	listTimeout    = 30 * time.Second
)

// Member is a project on some Temporal.
type Member struct {
	Project string        `json:"project"`
	Queue   string        `json:"queue"`
	Status  *state.Status `json:"status"`          // nil if it did not answer
	Error   string        `json:"error,omitempty"` // why not
}

// Survey asks every running project for its status, and returns them by name.
// A task queue that no worker polls costs one wait, however many projects it has.
func Survey(ctx context.Context, c client.Client) ([]Member, error) {
	members, err := listProjects(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("listing the projects: %w", err)
	}
	queues := map[string][]*Member{}
	for i, m := range members {
		queues[m.Queue] = append(queues[m.Queue], &members[i])
	}
	var asking sync.WaitGroup
	for _, queue := range queues {
		asking.Go(func() { askQueue(ctx, c, queue) })
	}
	asking.Wait()
	return members, ctx.Err()
}

func listProjects(ctx context.Context, c client.Client) ([]Member, error) {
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
	members := []Member{}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		members = append(members, Member{Project: name, Queue: queues[name]})
	}
	return members, nil
}

func askQueue(ctx context.Context, c client.Client, members []*Member) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	silence := time.AfterFunc(surveyPatience, giveUp)
	defer silence.Stop()
	var asking errgroup.Group
	asking.SetLimit(surveyAtOnce)
	for _, m := range members {
		asking.Go(func() error {
			status, err := Query[state.Status](ctx, c, m.Project, workflows.QueryStatus)
			switch {
			case err == nil:
				m.Status = &status
				silence.Reset(surveyPatience)
			case ctx.Err() != nil:
				m.Error = "no worker answers"
			default:
				m.Error = err.Error()
			}
			return nil
		})
	}
	_ = asking.Wait() // each member holds its own error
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
