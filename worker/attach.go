package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"golang.org/x/sync/errgroup"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/workflows"
)

const (
	// memoRepository is the key under which a Project's memo names its repository.
	memoRepository = "repository"
	attachAtOnce   = 8
	summary        = "Keeps a repository healthy. Current Details say what waits. Signals: halt, resume, approve, reject, task."
)

// served is a project whose workflow this worker polls for.
type served struct {
	*activities.Project
	queue    string
	presence *flock.Flock
}

func (s *served) release() {
	s.Close()
	_ = s.presence.Unlock() // the end of the process would free it too
}

func presenceOf(dir string) *flock.Flock {
	return flock.New(state.FolderOf(dir).Path("server.workers.lock"))
}

// Present reports whether a worker that gives leave serves the project in dir.
func Present(dir string) bool {
	lock := presenceOf(dir)
	free, err := lock.TryLock()
	_ = lock.Unlock()
	return err == nil && !free
}

// attachAll returns the task queues to poll.
func (w *Worker) attachAll(ctx context.Context, o Options) ([]string, error) {
	attached, failures := make([]*served, len(o.Projects)), make([]error, len(o.Projects))
	dirs := map[string]string{}
	var attaching errgroup.Group
	attaching.SetLimit(attachAtOnce)
	for i, p := range o.Projects {
		if other, taken := dirs[p.Name]; taken {
			failures[i] = fmt.Errorf("%s and %s are both named %s: give each its own project.name", other, p.Dir, p.Name)
			continue
		}
		dirs[p.Name] = p.Dir
		attaching.Go(func() error {
			attached[i], failures[i] = attach(ctx, o, p)
			return nil
		})
	}
	_ = attaching.Wait() // each failure is in its own place
	var queues []string
	for i, s := range attached {
		if failures[i] == nil {
			w.served, queues = append(w.served, s), append(queues, s.queue)
		} else if o.Skip != nil {
			o.Skip(o.Projects[i], failures[i])
		}
	}
	if o.Skip == nil || len(w.served) == 0 {
		if err := errors.Join(failures...); err != nil {
			return nil, err
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues), nil
}

func attach(ctx context.Context, o Options, p Project) (*served, error) {
	own := workflows.ProjectID(p.Name)
	queue, err := Ensure(ctx, o.Client, p, cmp.Or(o.Queue, own))
	if err != nil {
		return nil, err
	}
	if queue != own && queue != o.Queue { // polling it would take the tasks of projects that we do not serve
		return nil, fmt.Errorf("%s belongs to the task queue %s: serve it with `ooda worker --queue %[2]s`", p.Name, queue)
	}
	project, err := activities.NewProject(p.Name, p.Dir)
	if err != nil {
		return nil, err
	}
	s := &served{Project: project, queue: queue, presence: presenceOf(p.Dir)}
	if o.Role == Helping {
		return s, nil
	}
	if err := o.Client.SignalWorkflow(ctx, own, "", workflows.SignalWake, nil); err != nil {
		return nil, err
	}
	_, err = s.presence.TryRLockContext(ctx, 10*time.Millisecond)
	return s, err
}

// Ensure makes sure that a project's workflow is running, and returns its task
// queue. A project with none starts on queue from its snapshot, open changes included.
func Ensure(ctx context.Context, c client.Client, p Project, queue string) (string, error) {
	repo, err := git.Open(ctx, p.Dir)
	if err != nil {
		return "", err
	}
	identity, err := repo.Identity(ctx)
	if err != nil {
		return "", err
	}
	folder := state.FolderOf(p.Dir)
	if err := os.MkdirAll(folder.Path(), 0o700); err != nil {
		return "", err
	}
	id := workflows.ProjectID(p.Name)
	info, err := running(ctx, c, id)
	if err != nil {
		return "", err
	}
	if info != nil {
		var owner string
		_ = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[memoRepository], &owner)
		if owner != identity {
			return "", fmt.Errorf("the workflow %s belongs to another repository: give this one its own project.name", id)
		}
		return info.GetTaskQueue(), nil
	}
	current, _, err := folder.Load()
	if err != nil {
		return "", err
	}
	current.Project, current.Repository = p.Name, identity
	engine.Revive(&current)
	_, err = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: queue, WorkflowTaskTimeout: workflows.TaskTimeout, StaticSummary: summary,
		Memo: map[string]any{memoRepository: identity}, // the SDK's type
	}, workflows.Project, workflows.ProjectInput{State: current})
	return queue, err
}
