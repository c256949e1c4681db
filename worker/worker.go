// Package worker runs the workflows and activities of some projects, and watches their HALT files.
package worker

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	sdk "go.temporal.io/sdk/worker"

	"github.com/ooda/ooda/activities"
)

// Role says what a worker gives leave for.
type Role int

// The roles.
const (
	// Helping starts no cycle and calls no model: it only lets an answer take effect.
	Helping Role = iota
	// Counting calls the model, and starts the cycles that Allow names.
	Counting
	// Serving gives leave for everything.
	Serving
)

// stickyTimeout is how long a crashed worker's cache delays a workflow's next task.
const stickyTimeout = time.Second

// Project is a folder to serve.
type Project struct {
	Name string
	Dir  string // absolute
	// TrustDefaultBranch accepts tracked files that are just what the default branch has.
	TrustDefaultBranch bool
}

// Options says what a worker serves, and how.
type Options struct {
	Client   client.Client
	Projects []Project
	// Queue is the task queue of the workflows that it starts. Empty gives each project one of its own.
	Queue string
	Role  Role
	Ports []int         // Temporal's and the UI's, which no confined command may reach
	Grace time.Duration // how long Stop lets running activities finish
	// Skip, if set, is told of a project that cannot be served, and the others go on.
	Skip    func(Project, error)
	Observe Observer // may be nil
	// Failed, if set, is told that the worker cannot go on: its namespace is deleted, say, or a later release has taken over.
	Failed func(error)
	Log    *slog.Logger
}

// Worker is a running worker.
type Worker struct {
	host    *host
	pollers []sdk.Worker
	served  []*served
	stop    context.CancelFunc
	watcher sync.WaitGroup
}

// Start makes sure that each project's workflow exists, and serves them until Stop.
func Start(ctx context.Context, o Options) (_ *Worker, err error) {
	w := &Worker{host: newHost(o)}
	defer func() {
		if err != nil {
			w.Stop()
		}
	}()
	queues, err := w.attachAll(ctx, o)
	if err != nil {
		return nil, err
	}
	acts := &activities.Activities{Host: w.host, Projects: map[string]*activities.Project{}}
	for _, p := range w.served {
		acts.Projects[p.Name] = p.Project
	}
	for _, queue := range queues {
		poller := o.poller(queue)
		register(poller)
		poller.RegisterActivity(acts)
		if err := poller.Start(); err != nil {
			return nil, fmt.Errorf("polling the task queue %s: %w", queue, err)
		}
		w.pollers = append(w.pollers, poller)
	}
	ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
	watch := newWatcher(w.served, o.Client, o.Log)
	w.watcher.Go(func() { watch.poll(ctx) })
	w.watcher.Go(func() { watch.tell(ctx) })
	w.watcher.Go(func() { supervise(ctx, w.served, o) })
	return w, nil
}

func (o Options) poller(queue string) sdk.Worker {
	options := sdk.Options{
		MaxHeartbeatThrottleInterval: activities.HeartbeatInterval / 2,
		StickyScheduleToStartTimeout: stickyTimeout,
		WorkerStopTimeout:            o.Grace,
		DeadlockDetectionTimeout:     10 * time.Second, // a busy machine is not a deadlock
		Interceptors:                 []interceptor.WorkerInterceptor{&ownRules{}},
		OnFatalError:                 o.Failed,
	}
	if o.Observe != nil {
		options.Interceptors = append(options.Interceptors, &observing{observe: o.Observe})
	}
	if cluster, ok := o.Client.(Cluster); ok { // the SDK takes only a client of its own making
		return sdk.New(cluster.Client, queue, options)
	}
	return sdk.New(o.Client, queue, options)
}

// Allow gives a Counting worker's leave for cycles up to the nth.
func (w *Worker) Allow(n int) { w.host.lastCycle.Store(int64(n)) }

// Stop ends the worker. What it leaves unfinished, the next one takes up.
func (w *Worker) Stop() {
	var stopping sync.WaitGroup
	for _, poller := range w.pollers {
		stopping.Go(poller.Stop)
	}
	stopping.Wait()
	if w.stop != nil { // only now: HALT must reach work that is being given time to finish
		w.stop()
	}
	w.watcher.Wait()
	for _, p := range w.served {
		p.release()
	}
}
