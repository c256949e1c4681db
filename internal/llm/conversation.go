package llm

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/secrets"
)

// Conversation is the durable transcript and ledger of one change, kept in a
// folder. Each method is one step that may be repeated after a crash, by this
// process or another. Turns count from 1, and the calls of a turn from 0.
type Conversation struct {
	// Diff, if set, returns the model's work so far, which it is shown when its turns are trimmed.
	Diff func() ([]byte, error)

	dir    folder
	redact redactor
}

// Reply is the outcome of asking for a turn. With Stuck or Need set, no
// reply was saved, and the same turn can be asked again.
type Reply struct {
	// Calls is how many tools the model wants run. With none, its turn is over.
	Calls int
	Text  string
	// Unfinished says that the reply did not end normally, so the work goes on. Its calls are Invalid.
	Unfinished bool
	// GiveUp says that this has happened too often in a row, and what a person can change. The turn may have no reply.
	GiveUp string
	// Stuck says that the model goes in circles, though warned. Tell clears it.
	Stuck bool
	// Need is the worst case of the shortest useful call, which the limit did not cover.
	Need units.Money
}

// Result is what a tool call gave.
type Result struct {
	Text string `json:"text"`
	// Patch is the caller's reference to the work so far. The model never sees it.
	Patch string `json:"patch,omitempty"`
}

type opening struct {
	System string `json:"system"`
	Brief  string `json:"brief"`
	Tools  []Tool `json:"tools,omitempty"`
}

type note struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}

// record is one turn. The reply and its cost share a file, so that neither is
// ever on disk without the other.
type record struct {
	Before Usage `json:"before"` // all earlier turns
	Spent  Usage `json:"spent"`  // every attempt at this one
	// Reserved counts the attempts that stand at their reservation.
	Reserved int     `json:"reserved,omitempty"`
	Answer   *answer `json:"answer,omitempty"`
	Output   int     `json:"output,omitempty"` // the limit that Answer had
	// Run is set if an outside agent took the turn.
	Run *runRecord `json:"run,omitempty"`

	// What the next turn builds on.
	Failures int    `json:"failures,omitempty"` // replies in a row that did not end normally
	DiffOf   int    `json:"diff_of,omitempty"`  // the turn of the latest trim, before which a diff was saved
	Window   window `json:"window"`
	Loop     loop   `json:"loop"`
}

func (r record) reply() Reply {
	reply := Reply{Calls: len(r.Answer.Calls), Text: r.Answer.Text, Unfinished: !r.Answer.normal()}
	if r.Failures >= maxTries {
		reply.GiveUp = r.Answer.advice(r.Output)
	}
	return reply
}

// Open returns the conversation in dir, which is made at the first write.
// redact is applied to all that the model is told, before it is stored; nil will do for reading.
func Open(dir string, redact func(string) string) *Conversation {
	if redact == nil {
		redact = func(text string) string { return text }
	}
	return &Conversation{dir: folder(dir), redact: redact}
}

// Begin sets how every request starts. The first call wins, which keeps the
// prefix stable for the provider's cache.
func (c *Conversation) Begin(system, brief string, tools []Tool) error {
	start := opening{System: c.redact(system), Brief: c.redact(brief)}
	for _, tool := range tools {
		if len(tool.Schema) > 0 && !json.Valid(tool.Schema) {
			return fault.Finalf("the schema of tool %q is not JSON", tool.Name)
		}
		tool.Description, tool.Schema = c.redact(tool.Description), c.redact.json(tool.Schema)
		start.Tools = append(start.Tools, tool)
	}
	_, err := saveOnce(c.dir, openingFile, start)
	return err
}

// Begun reports whether Begin has been called.
func (c *Conversation) Begun() bool {
	begun, _ := c.dir.has(openingFile) // Begin reports an unreadable folder
	return begun
}

// ErrAnswered is Tell's error for a turn that has its reply.
var ErrAnswered = fault.Finalf("it is too late to tell the model anything")

// Tell places a user message before a turn that has no reply yet. Within a
// turn, the first message of each key wins.
func (c *Conversation) Tell(turn int, key, text string) error {
	key = c.redact(key)
	return c.dir.locked(func() error {
		notes, _, err := load[[]note](c.dir, notesFile(turn))
		if err != nil || slices.ContainsFunc(notes, func(n note) bool { return n.Key == key }) {
			return err
		}
		rec, _, err := load[record](c.dir, turnFile(turn))
		if err != nil {
			return err
		}
		if turn < 1 || rec.Answer != nil {
			return fmt.Errorf("turn %d: %w", turn, ErrAnswered)
		}
		return save(c.dir, notesFile(turn), append(notes, note{Key: key, Text: c.redact(text)}))
	})
}

// Reply returns the saved reply of a turn. It is an error if there is none.
func (c *Conversation) Reply(turn int) (Reply, error) {
	rec, err := c.answered(turn)
	if err != nil {
		return Reply{}, err
	}
	return rec.reply(), nil
}

// Call returns call i of a turn.
func (c *Conversation) Call(turn, i int) (Call, error) {
	rec, err := c.answered(turn)
	if err != nil {
		return Call{}, err
	}
	if i < 0 || i >= len(rec.Answer.Calls) {
		return Call{}, fault.Finalf("turn %d of the transcript has no call %d", turn, i)
	}
	return rec.Answer.Calls[i], nil
}

// Start marks a call as begun. If first is false and the call has no result,
// an earlier attempt was interrupted and may have had its effect.
func (c *Conversation) Start(turn, i int) (first bool, err error) {
	return saveOnce(c.dir, startedFile(turn, i), true)
}

// Result returns the saved result of a call, if it has one.
func (c *Conversation) Result(turn, i int) (result Result, ok bool, err error) {
	return load[Result](c.dir, resultFile(turn, i))
}

// SaveResult saves the result of a call. The first one wins, since the model
// may have seen it.
func (c *Conversation) SaveResult(turn, i int, result Result) error {
	result.Text = c.redact(result.Text)
	_, err := saveOnce(c.dir, resultFile(turn, i), result)
	return err
}

// Usage returns all that has been spent. An attempt in flight counts at its
// reservation.
func (c *Conversation) Usage() (Usage, error) {
	last, err := c.lastTurn()
	if err != nil {
		return Usage{}, err
	}
	rec, _, err := load[record](c.dir, turnFile(last))
	return rec.Before.plus(rec.Spent), err
}

// lastTurn is the latest turn that was attempted, or 0.
func (c *Conversation) lastTurn() (int, error) {
	for turn := 0; ; turn++ {
		if more, err := c.dir.has(turnFile(turn + 1)); !more {
			return turn, err
		}
	}
}

func (c *Conversation) answered(turn int) (record, error) {
	rec, _, err := load[record](c.dir, turnFile(turn))
	if err == nil && rec.Answer == nil {
		err = fault.Finalf("the transcript has no reply for turn %d", turn)
	}
	return rec, err
}

// redactor removes secrets from text.
type redactor func(string) string

func (r redactor) json(raw json.RawMessage) json.RawMessage { return secrets.MapStrings(raw, r) }

func (r redactor) answer(a answer) answer {
	a.Text, a.Stopped = r(a.Text), r(a.Stopped)
	for i, item := range a.Items {
		a.Items[i] = r.json(item)
	}
	return a
}
