// Package limiter bounds how many commands run at once, and keeps the wait for a turn out of every time limit.
package limiter

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Limiter hands out its slots in the order in which they were asked for. A nil Limiter has no limit.
type Limiter struct{ slots *semaphore.Weighted }

// New returns a limiter with n slots.
func New(n int) *Limiter { return &Limiter{semaphore.NewWeighted(int64(n))} }

// Acquire waits for a slot, and counts the wait on the context's stopwatch.
func (l *Limiter) Acquire(ctx context.Context) (release func(), err error) {
	if l == nil {
		return func() {}, nil
	}
	if !l.slots.TryAcquire(1) {
		for _, watch := range stopwatches(ctx) {
			defer watch.start()()
		}
		if l.slots.Acquire(ctx, 1) != nil {
			return nil, context.Cause(ctx)
		}
	}
	return func() { l.slots.Release(1) }, nil
}

// Stopwatch adds up the time spent waiting for a slot. The zero value is ready.
type Stopwatch struct {
	mu      sync.Mutex
	total   time.Duration
	waiting int
	since   time.Time
}

func (s *Stopwatch) start() (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting++; s.waiting == 1 {
		s.since = time.Now()
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.waiting--; s.waiting == 0 {
			s.total += time.Since(s.since)
		}
	}
}

// Waited includes a wait that has not ended.
func (s *Stopwatch) Waited() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting > 0 {
		return s.total + time.Since(s.since)
	}
	return s.total
}

// Waiting returns how many wait for a slot now.
func (s *Stopwatch) Waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting
}

type stopwatchKey struct{}

func stopwatches(ctx context.Context) []*Stopwatch {
	watches, _ := ctx.Value(stopwatchKey{}).([]*Stopwatch)
	return watches
}

// WithStopwatch has the waits under a context counted on one more stopwatch.
func WithStopwatch(ctx context.Context, watch *Stopwatch) context.Context {
	return context.WithValue(ctx, stopwatchKey{}, append([]*Stopwatch{watch}, stopwatches(ctx)...))
}

// Measure returns a context, and a function that gives the time since, less the waits under that context.
func Measure(ctx context.Context) (_ context.Context, worked func() time.Duration) {
	watch, began := new(Stopwatch), time.Now()
	return WithStopwatch(ctx, watch), func() time.Duration { return time.Since(began) - watch.Waited() }
}

// minCheckInterval keeps a limit that is nearly used up from being polled all through a wait.
const minCheckInterval = 10 * time.Millisecond

// WithTimeout is context.WithTimeoutCause for a limit that counts work only. stop returns how much there was.
func WithTimeout(ctx context.Context, limit time.Duration, cause error) (_ context.Context, stop func() time.Duration) {
	ctx, worked := Measure(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	if limit <= 0 {
		cancel(cause)
	}
	go func() {
		for left := limit; left > 0; left = limit - worked() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(left, minCheckInterval)):
			}
		}
		cancel(cause)
	}()
	return ctx, func() time.Duration {
		cancel(nil)
		return worked()
	}
}
