package llm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/fault"
)

const lockPoll = 25 * time.Millisecond

// Ask returns the model's reply for a turn: the saved one if there is one, and
// otherwise a new one, whose worst case keeps the conversation's total spend
// within limit. To that end the output limit shrinks, as far as minOutput.
//
// An error is a fault.Wait, a fault.Final, or worth a retry at once: after the
// server finds a prompt too long, the next Ask sends a shorter one. An attempt
// that fails may still have cost money, which Usage shows.
func (c *Conversation) Ask(ctx context.Context, client *Client, turn int, limit units.Money) (Reply, error) {
	lock, err := c.lockTurn(ctx)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = lock.Unlock() }()

	saved, _, err := load[record](c.dir, turnFile(turn))
	if err != nil {
		return Reply{}, err
	}
	if saved.Answer != nil {
		return c.follow(turn, saved)
	}
	q, err := c.question(client, turn, limit)
	if err != nil {
		return Reply{}, err
	}
	return q.ask(ctx)
}

// lockTurn waits until no other attempt, in any process, is taking a turn.
func (c *Conversation) lockTurn(ctx context.Context) (*flock.Flock, error) {
	if !c.Begun() {
		return nil, fault.Finalf("the change's transcript is missing: restore it from a backup, or reject the change")
	}
	lock := flock.New(c.dir.path(askLock))
	_, err := lock.TryLockContext(ctx, lockPoll)
	return lock, err
}

// follow returns the reply in rec, and tells the model if it did not count.
// A reply with calls needs no message: their results say it.
func (c *Conversation) follow(turn int, rec record) (Reply, error) {
	if a := rec.Answer; !a.normal() && len(a.Calls) == 0 {
		return rec.reply(), c.Tell(turn+1, "unfinished", a.nudge())
	}
	return rec.reply(), nil
}

// question is the asking of one turn, under the lock.
type question struct {
	*Conversation
	client     *Client
	limit      units.Money
	transcript *transcript
	quirks     serverQuirks
}

func (c *Conversation) question(client *Client, turn int, limit units.Money) (*question, error) {
	t, err := c.read(turn)
	if err != nil {
		return nil, err
	}
	current, previous := t.current(), t.previous()
	current.record.Before = previous.record.Before.plus(previous.record.Spent)
	current.record.Loop = loopAfter(previous, current.told)

	quirks, err := loadQuirks(c.dir, client)
	return &question{Conversation: c, client: client, limit: limit, transcript: t, quirks: quirks}, err
}

// ask attempts the turn, and again at once after each refusal that another request may mend.
func (q *question) ask(ctx context.Context) (Reply, error) {
	if q.transcript.current().record.Loop.stuck() {
		return Reply{Stuck: true}, nil
	}
	for malformed, switched := 0, false; ; {
		p, err := q.prompt()
		if err != nil {
			return Reply{}, err
		}
		reply, err := q.attempt(ctx, p)
		switch {
		case errors.Is(err, errMalformedCall):
			if malformed++; malformed == maxTries {
				if reply.Need == 0 {
					reply.GiveUp = err.Error()
				}
				return reply, nil
			}
			err = q.afterMalformedCall()
		case switched && errors.Is(err, errLimitField):
			return Reply{}, err
		case q.quirks.adapt(q.client.cfg, p.request, err):
			switched = switched || errors.Is(err, errLimitField)
			err = save(q.dir, quirksFile, q.quirks)
		case errors.Is(err, errPromptTooLong):
			return Reply{}, q.tighten(p, err)
		default:
			return reply, err
		}
		if err != nil {
			return Reply{}, err
		}
	}
}

// afterMalformedCall follows an error in place of a reply. The usual cause is a call that the output limit cut off.
func (q *question) afterMalformedCall() error {
	current := q.transcript.current()
	if err := q.Tell(current.turn, "malformed", ending{Malformed: true}.nudge()); err != nil {
		return err
	}
	told, err := q.step(current.turn)
	if err != nil {
		return err
	}
	current.told = told.told
	q.quirks.grow(q.client.cfg)
	return save(q.dir, quirksFile, q.quirks)
}

// attempt sends p once. The reservation is on disk first, so that a crash at
// any point leaves the most that the attempt can have cost.
func (q *question) attempt(ctx context.Context, p prompt) (Reply, error) {
	current := q.transcript.current()
	file, rec := turnFile(current.turn), current.record
	last, _, _ := load[tokenCount](q.dir, measuredFile) // without it the bound is only higher
	bound, parts := inputBound(p.request, q.client.source(), last)
	price, wanted := *q.client.cfg.Price, p.output
	held, fits := rec.quote(price, q.quirks.Surcharge, q.limit, bound, wanted)
	if !fits {
		return Reply{Need: held.worst}, nil
	}
	p.output = held.output
	rec.reserve(held)
	if err := save(q.dir, file, rec); err != nil {
		return Reply{}, err
	}

	// A guess at a secret could break a reply's signed or encrypted fields, or change what a call does.
	redact := redactor(q.client.vault.RedactHeld)
	a, used, billed, err := q.client.complete(ctx, p.request, &callReader{turn: current.turn, taken: q.transcript.callIDs(), redact: redact})
	rec.book(held, price, used, billed)
	if q.quirks.learnSurcharge(price, used) {
		_ = save(q.dir, quirksFile, q.quirks) // the next reply teaches it again
	}
	if err != nil {
		current.record = rec
		var reply Reply
		if errors.Is(err, errMalformedCall) && p.output < wanted { // the cap may have cut the call off
			reply.Need = worstCase(price, bound, wanted) + q.quirks.Surcharge
		}
		return reply, errors.Join(err, save(q.dir, file, rec))
	}
	rec.Answer, rec.Window, rec.Output = new(redact.answer(a)), p.window, p.output
	// A reply that was cut short to keep a cap is no failure of the model's.
	if capped := a.CutOff && p.output < wanted; !a.normal() && !capped {
		rec.Failures = q.transcript.previous().record.Failures%maxTries + 1
	}
	if a.CutOff || a.Malformed {
		q.quirks.grow(q.client.cfg)
		_ = save(q.dir, quirksFile, q.quirks) // the next such reply teaches it again
	}
	if err := save(q.dir, file, rec); err != nil {
		return Reply{}, err
	}
	_ = save(q.dir, measuredFile, tokenCount{Tokens: used.input, Parts: parts}) // an earlier measure is as true
	return q.follow(current.turn, rec)
}

// tighten halves the budget after the server found p too long. If that would
// hardly shorten it, the refusal stands.
func (q *question) tighten(p prompt, refusal error) error {
	q.quirks.PromptBudget = min(p.size, q.quirks.PromptBudget) / 2
	if shorter, err := q.prompt(); err != nil || shorter.size > p.size*9/10 {
		return errors.Join(refusal, err)
	}
	if err := save(q.dir, quirksFile, q.quirks); err != nil {
		return err
	}
	return fmt.Errorf("the model at %s found the prompt too long, so the next attempt sends less: "+
		"set llm.context_tokens to the model's real context", q.client.host)
}
