// Package worker runs the workflows and activities of some projects, and watches their HALT files.
// It starts each workflow, and starts it again from its snapshot after an upgrade or a failure.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	sdk "go.temporal.io/sdk/worker"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/internal/limiter"
)

// Mode says which work a worker allows.
type Mode int

// The modes.
const (
	// AnswersOnly starts no cycle and calls no model: it only lets an answer take effect.
	AnswersOnly Mode = iota
	// CountedCycles calls the model, and starts the cycles that Allow names.
	CountedCycles
	// Unlimited starts every cycle that is due.
	Unlimited
)

// stickyTimeout is how long a crashed worker's cache delays a workflow's next task.
const stickyTimeout = time.Second

// ProjectRef names a project to serve, and its working tree.
type ProjectRef struct {
	Name string
	Dir  string // absolute
	// TrustDefaultBranch accepts tracked files that are just what the default branch has.
	TrustDefaultBranch bool
}

// Options says what a worker serves, and how.
type Options struct {
	Client   client.Client
	Projects []ProjectRef
	// Queue is the task queue of the workflows that it starts. Empty gives each project one of its own.
	Queue string
	Mode  Mode
	Ports []int         // Temporal's and the UI's, which no confined command may reach
	Grace time.Duration // how long Stop lets running activities finish
	// Limiter bounds the commands that run at once. Without one, there are as many as the machine has cores.
	Limiter *limiter.Limiter
	// Skip, if set, is told of a project that cannot be served, and the others go on.
	Skip func(ProjectRef, error)
	// Failed, if set, is told that the worker cannot go on: its namespace is deleted, say, or a later release has taken over.
	Failed       func(error)
	Interceptors []interceptor.WorkerInterceptor
	Log          *slog.Logger
}

// Worker is a running worker.
type Worker struct {
	info    *workerInfo
	pollers []sdk.Worker
	served  []*servedProject
	stop    context.CancelFunc
	watcher sync.WaitGroup
}

// Start makes sure that each project's workflow exists, and serves them until Stop.
func Start(ctx context.Context, o Options) (_ *Worker, err error) {
	w := &Worker{info: &workerInfo{client: o.Client, mode: o.Mode, ports: o.Ports, limiter: cmp.Or(o.Limiter, limiter.New(runtime.GOMAXPROCS(0))), since: time.Now()}}
	defer func() {
		if err != nil {
			w.Stop()
		}
	}()
	queues, err := w.attachAll(ctx, o)
	if err != nil {
		return nil, err
	}
	acts := &activities.Activities{Host: w.info, Projects: map[string]*activities.ProjectEnv{}}
	for _, p := range w.served {
		acts.Projects[p.Name] = p.ProjectEnv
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
	w.watcher.Go(func() { watch.sendWakes(ctx) })
	w.watcher.Go(func() { supervise(ctx, w.served, o) })
	return w, nil
}

func (o Options) poller(queue string) sdk.Worker {
	options := sdk.Options{
		MaxHeartbeatThrottleInterval: activities.HeartbeatInterval / 2,
		StickyScheduleToStartTimeout: stickyTimeout,
		WorkerStopTimeout:            o.Grace,
		DeadlockDetectionTimeout:     10 * time.Second, // a busy machine is not a deadlock
		Interceptors:                 append([]interceptor.WorkerInterceptor{&rulesGuard{}}, o.Interceptors...),
		OnFatalError:                 o.Failed,
	}
	if cluster, ok := o.Client.(Cluster); ok { // the SDK takes only a client of its own making
		return sdk.New(cluster.Client, queue, options)
	}
	return sdk.New(o.Client, queue, options)
}

// Allow lets a CountedCycles worker start cycles up to the nth.
func (w *Worker) Allow(n int) { w.info.lastCycle.Store(int64(n)) }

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
