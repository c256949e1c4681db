package llmtest

import (
	"context"
	"sync"
)

// Gate makes a reply hang, so that a test can act while a call is in flight.
type Gate struct {
	reached, released chan struct{}
	reach, release    sync.Once
}

// NewGate returns a closed gate, for Reply.After.
func NewGate() *Gate {
	return &Gate{reached: make(chan struct{}), released: make(chan struct{})}
}

// Reached is closed once a request waits at the gate.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Release lets waiting and later requests through.
func (g *Gate) Release() { g.release.Do(func() { close(g.released) }) }

func (g *Gate) pass(ctx context.Context) bool {
	g.reach.Do(func() { close(g.reached) })
	select {
	case <-g.released:
		return true
	case <-ctx.Done():
		return false
	}
}
