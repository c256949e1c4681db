package llm

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/fault"
)

const lockPoll = 25 * time.Millisecond

// serverQuirks is what a server's replies have taught. For names the settings that
// they were learnt under, so that a changed config starts afresh.
type serverQuirks struct {
	For             string `json:"for"`
	OtherLimitField bool   `json:"other_limit_field,omitempty"`
	PromptBudget    int    `json:"prompt_budget"`
	// Surcharge is the most by which the provider's figure for a call has passed
	// our price. Reserving it keeps the cap when the configured price is too low.
	Surcharge units.Money `json:"surcharge_usd,omitempty"`
}

// Ask returns the model's reply for a turn: the saved one if there is one, and
// otherwise a new one, provided that its worst case keeps the conversation's
// total spend within limit.
//
// An error is a fault.Wait, a fault.Final, or worth a retry at once: after the
// server finds a prompt too long, the next Ask sends a shorter one. An attempt
// that fails may still have cost money, which Usage shows.
func (c *Conversation) Ask(ctx context.Context, client *Client, turn int, limit units.Money) (Reply, error) {
	if !c.Begun() {
		return Reply{}, fault.Finalf("the change's transcript is missing: restore it from a backup, or reject the change")
	}
	lock := flock.New(c.dir.path(askLock))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return Reply{}, err
	}
	defer func() { _ = lock.Unlock() }()

	saved, _, err := load[record](c.dir, turnFile(turn))
	if err != nil {
		return Reply{}, err
	}
	if saved.Answer != nil {
		return saved.Answer.reply(), nil
	}
	q, err := c.question(client, turn, limit)
	if err != nil {
		return Reply{}, err
	}
	return q.ask(ctx)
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

	quirks, _, err := load[serverQuirks](c.dir, quirksFile)
	if settings := digest(client.source(), strconv.Itoa(client.promptBudget()), string(encode(client.cfg.Price))); quirks.For != settings {
		quirks = serverQuirks{For: settings, PromptBudget: client.promptBudget()}
	}
	return &question{Conversation: c, client: client, limit: limit, transcript: t, quirks: quirks}, err
}

func (q *question) ask(ctx context.Context) (Reply, error) {
	if q.transcript.current().record.Loop.stuck() {
		return Reply{Stuck: true}, nil
	}
	p := q.transcript.fit(q.client, q.quirks.PromptBudget)
	reply, err := q.attempt(ctx, p)
	if errors.Is(err, errLimitField) && q.client.api == (chat{}) && q.client.cfg.TokenLimitField == "" {
		q.quirks.OtherLimitField = !q.quirks.OtherLimitField
		if err := save(q.dir, quirksFile, q.quirks); err != nil {
			return Reply{}, err
		}
		reply, err = q.attempt(ctx, p)
	}
	if errors.Is(err, errPromptTooLong) {
		return Reply{}, q.tighten(p, err)
	}
	return reply, err
}

// attempt sends p once. The reservation is on disk first, so that a crash at
// any point leaves the most that the attempt can have cost.
func (q *question) attempt(ctx context.Context, p prompt) (Reply, error) {
	current := q.transcript.current()
	file, unsent := turnFile(current.turn), current.record
	last, _, _ := load[tokenCount](q.dir, measuredFile) // without it the bound is only higher
	bound, parts := inputBound(p.request, q.client.source(), last)
	worst := worstCase(q.client.cfg, bound) + q.quirks.Surcharge
	if worst > 0 && unsent.Before.Cost+unsent.Spent.Cost+worst > q.limit {
		return Reply{Need: worst}, nil
	}
	rec := unsent
	rec.Spent, rec.Reserved = rec.Spent.plus(Usage{Calls: 1, Cost: worst}), rec.Reserved+1
	if err := save(q.dir, file, rec); err != nil {
		return Reply{}, err
	}

	// A guess at a secret could break a reply's signed or encrypted fields, or change what a call does.
	redact := redactor(q.client.vault.RedactHeld)
	p.otherLimitField = q.quirks.OtherLimitField
	a, used, billed, err := q.client.complete(ctx, p.request, &callReader{turn: current.turn, taken: q.transcript.callIDs(), redact: redact})
	switch {
	case !billed:
		rec = unsent
	case used.known():
		rec.Spent, rec.Reserved = unsent.Spent.plus(used.usage(*q.client.cfg.Price)), unsent.Reserved
	default:
		rec.Spent.Cost += max(0, used.charged-worst)
	}
	if surcharge := used.charged - used.priced(*q.client.cfg.Price); surcharge > q.quirks.Surcharge {
		q.quirks.Surcharge = surcharge
		_ = save(q.dir, quirksFile, q.quirks) // the next reply teaches it again
	}
	if err != nil {
		current.record = rec
		return Reply{}, errors.Join(err, save(q.dir, file, rec))
	}
	rec.Answer, rec.Window = new(redact.answer(a)), p.window
	if err := save(q.dir, file, rec); err != nil {
		return Reply{}, err
	}
	_ = save(q.dir, measuredFile, tokenCount{Tokens: used.input, Parts: parts}) // an earlier measure is as true
	return rec.Answer.reply(), nil
}

// tighten halves the budget after the server found p too long. If that would
// hardly shorten it, the refusal stands.
func (q *question) tighten(p prompt, refusal error) error {
	q.quirks.PromptBudget = min(p.size, q.quirks.PromptBudget) / 2
	if shorter := q.transcript.fit(q.client, q.quirks.PromptBudget); shorter.size > p.size*9/10 {
		return refusal
	}
	if err := save(q.dir, quirksFile, q.quirks); err != nil {
		return err
	}
	return fmt.Errorf("the model at %s found the prompt too long, so the next attempt sends less: "+
		"set llm.context_tokens to the model's real context", q.client.host)
}
