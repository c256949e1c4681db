package llm

import (
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

// Stand-ins for what servers insist on: a result for each call, never empty,
// and a user message between two replies.
const (
	noOutput = "(no output)"
	notRun   = "This call was not run."
	goOn     = "Go on."
)

// step is a turn with all that belongs to it. It is trimmed whole or not at
// all, so no result loses its call.
type step struct {
	turn    int
	told    string // what Tell placed before it
	record  record // its Answer is nil for the turn being asked
	results []string
}

// transcript is the part of a conversation that the next request can hold. Its
// last step is the turn being asked.
type transcript struct {
	opening opening
	window  window
	steps   []step
}

func (t *transcript) current() *step { return &t.steps[len(t.steps)-1] }

// previous is the turn before the current one; the zero step before the first.
func (t *transcript) previous() step {
	if len(t.steps) < 2 {
		return step{}
	}
	return t.steps[len(t.steps)-2]
}

// read loads what a request for turn needs, and no turn that was trimmed.
func (c *Conversation) read(turn int) (*transcript, error) {
	start, _, err := load[opening](c.dir, openingFile)
	if err != nil {
		return nil, err
	}
	if turn < 1 {
		return nil, fault.Finalf("there is no turn %d: turns count from 1", turn)
	}
	t := &transcript{opening: start}
	if turn > 1 {
		previous, err := c.answered(turn - 1)
		if err != nil {
			return nil, err
		}
		t.window = previous.Window
	}
	for n := t.window.Dropped + 1; n <= turn; n++ {
		s, err := c.step(n)
		if err != nil {
			return nil, err
		}
		if n < turn && s.record.Answer == nil {
			return nil, fault.Finalf("the transcript has no reply for turn %d", n)
		}
		t.steps = append(t.steps, s)
	}
	return t, nil
}

func (c *Conversation) step(turn int) (step, error) {
	notes, _, err := load[[]note](c.dir, notesFile(turn))
	if err != nil {
		return step{}, err
	}
	s := step{turn: turn}
	for _, n := range notes {
		s.told = paragraphs(s.told, n.Text)
	}
	if s.record, _, err = load[record](c.dir, turnFile(turn)); err != nil || s.record.Answer == nil {
		return s, err
	}
	for i, call := range s.record.Answer.Calls {
		result, ok, err := c.Result(turn, i)
		switch {
		case err != nil:
			return step{}, err
		case !ok:
			result.Text = paragraphs(notRun, call.Invalid)
		case strings.TrimSpace(result.Text) == "":
			result.Text = noOutput
		}
		s.results = append(s.results, result.Text)
	}
	return s, nil
}

// callIDs is the set of ids that a new call must not repeat.
func (t *transcript) callIDs() map[string]bool {
	ids := map[string]bool{}
	for _, s := range t.steps[:len(t.steps)-1] {
		for _, call := range s.record.Answer.Calls {
			ids[call.ID] = true
		}
	}
	return ids
}

// paragraphs joins the texts that are not blank.
func paragraphs(texts ...string) string {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	return strings.Join(slices.DeleteFunc(texts, blank), "\n\n")
}
