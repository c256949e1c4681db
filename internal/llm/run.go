package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
)

// outputBytes bounds what is kept of an outside agent's output in one turn.
const outputBytes = 64 << 10

// Run is a turn that an outside agent takes: any number of model calls, and at the end its reply.
// It may take several starts of the agent. It is safe for concurrent use.
type Run struct {
	conversation *Conversation
	client       *Client
	turn         int
	limit        units.Money
	lock         *flock.Flock

	mu       sync.Mutex
	record   record
	quirks   serverQuirks
	last     tokenCount
	inFlight int
	booked   chan struct{} // closed, and replaced, at each booking
}

// RunState is what the caller keeps from one start of the agent to the next.
type RunState struct {
	Approval string `json:"approval,omitempty"` // that let it start
	// Patch is the work so far, if Saved. It belongs to one round of the change.
	Saved   bool        `json:"saved,omitempty"`
	Patch   string      `json:"patch,omitempty"`
	Round   int         `json:"round,omitempty"`
	Need    units.Money `json:"need_usd,omitempty"` // the reservation that the limit did not cover
	Failure string      `json:"failure,omitempty"`  // why the turn came to nothing
}

type runRecord struct {
	RunState
	// Calls has each call's booking, or its reservation. One that cost nothing has Calls 0.
	Calls []Usage `json:"calls,omitempty"`
}

// OpenRun takes a turn for an outside agent, whose calls keep the conversation's total spend within limit.
func (c *Conversation) OpenRun(ctx context.Context, client *Client, turn int, limit units.Money) (*Run, error) {
	lock, err := c.lockTurn(ctx)
	if err != nil {
		return nil, err
	}
	r := &Run{conversation: c, client: client, turn: turn, limit: limit, lock: lock, booked: make(chan struct{})}
	if err := r.load(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Run) load() (err error) {
	dir := r.conversation.dir
	if r.record, _, err = load[record](dir, turnFile(r.turn)); err != nil {
		return err
	}
	if r.record.Run == nil {
		r.record.Run = &runRecord{}
	}
	if r.turn > 1 {
		previous, err := r.conversation.answered(r.turn - 1)
		if err != nil {
			return err
		}
		r.record.Before = previous.Before.plus(previous.Spent)
	}
	r.quirks, err = loadQuirks(dir, r.client)
	return err
}

// Close lets another attempt take the turn.
func (r *Run) Close() error { return r.lock.Unlock() }

// Client is the model that the run may call.
func (r *Run) Client() *Client { return r.client }

// State returns what was last saved, and the reply if the turn has ended.
func (r *Run) State() (state RunState, reply string, ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.record.Answer; a != nil {
		reply, ended = a.Text, true
	}
	return r.record.Run.RunState, reply, ended
}

// Covers reports whether so much more would be within the limit.
func (r *Run) Covers(amount units.Money) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record.Before.Cost+r.record.Spent.Cost+amount <= r.limit
}

// Save keeps the state of a turn that goes on, and what the agent has printed since the last time.
func (r *Run) Save(state RunState, output string) error { return r.keep(state, output, nil) }

// End is Save for a turn that has its reply.
func (r *Run) End(state RunState, output, reply string) error {
	return r.keep(state, output, &answer{Text: clip(r.conversation.redact(reply), shownText), Source: r.client.source()})
}

func (r *Run) keep(state RunState, output string, reply *answer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.conversation
	if output != "" {
		earlier, _, _ := load[string](c.dir, outputFile(r.turn)) // it is only for reading
		if err := save(c.dir, outputFile(r.turn), clip(paragraphs(earlier, c.redact(output)), outputBytes)); err != nil {
			return err
		}
	}
	state.Failure = c.redact(state.Failure)
	r.record.Run.RunState, r.record.Answer = state, reply
	return r.save()
}

func (r *Run) save() error { return save(r.conversation.dir, turnFile(r.turn), r.record) }

// History returns how the conversation opens, and what was said since, oldest first. An agent starts afresh each time.
func (r *Run) History() (system, brief string, since []Said, err error) {
	start, _, err := load[opening](r.conversation.dir, openingFile)
	for turn := 1; turn <= r.turn && err == nil; turn++ {
		var s step
		if s, err = r.conversation.step(turn); s.told != "" {
			since = append(since, Said{Text: s.told})
		}
		if a := s.record.Answer; a != nil && len(a.Calls) == 0 && a.Text != "" {
			since = append(since, Said{Text: a.Text, ByAuthor: true})
		}
	}
	return start.System, start.Brief, since, err
}

// Said is a reply of the author's, or something that it was told.
type Said struct {
	Text     string
	ByAuthor bool
}

// CapError says that the shortest useful call does not fit the limit.
type CapError struct{ Need units.Money }

func (e *CapError) Error() string {
	return fmt.Sprintf("the next call may cost %s, which is more than the cap leaves", e.Need)
}

// ErrTooManyCalls says that a run has made llm.max_turns calls.
var ErrTooManyCalls = errors.New("the agent has made all the calls that llm.max_turns allows")

// Reservation is the money set aside for one call of a run. It must be booked or released, once.
type Reservation struct {
	run    *Run
	held   hold
	wanted int
	index  int
	parts  []string
}

// Reserve sets aside, on disk, the worst case of a call whose prompt has these parts, the first of
// which must differ if anything does that bears on how the rest are counted. output is the limit
// that the agent asks for, or 0. Where calls in flight hold money that it needs, it waits for them.
func (r *Run) Reserve(ctx context.Context, prompt []Part, output int) (*Reservation, error) {
	for {
		reservation, booked, err := r.tryReserve(prompt, output)
		if booked == nil {
			return reservation, err
		}
		select {
		case <-booked:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *Run) tryReserve(prompt []Part, output int) (_ *Reservation, wait <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	cfg := r.client.cfg
	wanted := r.quirks.output(cfg, 0)
	if output > 0 {
		wanted = min(wanted, output)
	}
	bound, parts := boundOf(prompt, r.last)
	held, fits := r.record.quote(*cfg.Price, r.quirks.Surcharge, r.limit, bound, wanted)
	switch {
	case r.record.Spent.Calls >= cfg.MaxTurns:
		return nil, nil, ErrTooManyCalls
	case r.inFlight > 0 && (!fits || held.output < wanted):
		return nil, r.booked, nil
	case !fits:
		return nil, nil, &CapError{held.worst}
	}
	run := r.record.Run
	run.Calls = append(run.Calls, r.record.reserve(held))
	reservation := &Reservation{run: r, held: held, wanted: wanted, index: len(run.Calls) - 1, parts: parts}
	if err := r.save(); err != nil {
		run.Calls[reservation.index] = r.record.book(held, *cfg.Price, tokens{}, false)
		return nil, nil, err
	}
	r.inFlight++
	return reservation, nil, nil
}

// Output is the limit, in tokens, that the call must carry.
func (v *Reservation) Output() int { return v.held.output }

// Book records the usage that a reply in one of the formats has reported. With none, the reservation stands.
func (v *Reservation) Book(api string, usage json.RawMessage) error {
	if api == config.APIMessages {
		return v.settle(readMessagesUsage(usage), true)
	}
	return v.settle(readUsage(usage), true)
}

// Release gives back the money of a call that surely cost nothing.
func (v *Reservation) Release() error { return v.settle(tokens{}, false) }

func (v *Reservation) settle(used tokens, billed bool) error {
	r := v.run
	r.mu.Lock()
	defer r.mu.Unlock()
	cfg, run := r.client.cfg, r.record.Run
	run.Calls[v.index] = r.record.book(v.held, *cfg.Price, used, billed)
	if r.inFlight--; r.inFlight == 0 { // no index is in use, and refused requests are not counted, so they must not pile up
		run.Calls = slices.DeleteFunc(run.Calls, func(call Usage) bool { return call.Calls == 0 })
	}
	close(r.booked)
	r.booked = make(chan struct{})
	if used.known() {
		r.last = tokenCount{Tokens: used.input, Parts: v.parts}
	}
	cutOff := used.output >= v.wanted && v.wanted == r.quirks.output(cfg, 0)
	if cutOff {
		r.quirks.grow(cfg)
	}
	if r.quirks.learnSurcharge(*cfg.Price, used) || cutOff {
		_ = save(r.conversation.dir, quirksFile, r.quirks) // the next such reply teaches it again
	}
	return r.save()
}
