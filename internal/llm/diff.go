package llm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// prompt fits the transcript to the server. Once turns are trimmed, the first message ends with the
// model's own diff, so that it knows what it did in them. The diff is renewed only at a trim, which
// keeps the prefix cached between two: later edits are in the turns that follow.
func (q *question) prompt() (prompt, error) {
	t, budget := q.transcript, q.quirks.PromptBudget
	current := t.current()
	current.record.DiffOf = t.previous().record.DiffOf
	diff, _, err := load[string](q.dir, diffFile(current.record.DiffOf))
	if err != nil {
		return prompt{}, err
	}
	note := q.diffNote(diff, current.record.DiffOf)
	p := t.fit(q.client, budget-len(note))
	if p.window.Dropped > t.window.Dropped && q.Diff != nil {
		patch, err := q.Diff()
		if err != nil {
			return prompt{}, err
		}
		diff, current.record.DiffOf = q.redact(string(patch)), current.turn
		if err := save(q.dir, diffFile(current.turn), diff); err != nil {
			return prompt{}, err
		}
		note = q.diffNote(diff, current.turn)
		p = t.fit(q.client, budget-len(note))
	}
	p.addToFirstMessage(note)
	p.variant, p.output = q.quirks.variant, q.quirks.output(q.client.cfg, p.size)
	return p, nil
}

// diffNote shows a diff in a quarter of the prompt. A longer one loses the middle of its longest files.
func (q *question) diffNote(diff string, turn int) string {
	if diff == "" {
		return ""
	}
	const fileStart = "\ndiff --git "
	room := q.quirks.PromptBudget / 4
	files := strings.Split(q.client.vault.RedactHeld(diff), fileStart)
	each := max(fairShare(files, room-len(files)*len(fileStart)), minText)
	for i, file := range files {
		files[i] = clip(file, each)
	}
	return fmt.Sprintf("[Your own edits in your first %d turns, all of which are in place:]\n%s", turn-1, clip(strings.Join(files, fileStart), room))
}

func (p *prompt) addToFirstMessage(text string) {
	if text == "" {
		return
	}
	var first plainMessage
	i := slices.IndexFunc(p.items, func(item json.RawMessage) bool {
		return json.Unmarshal(item, &first) == nil && first.Role == openai.ChatMessageRoleUser
	})
	p.items[i] = message(first.Role, paragraphs(first.Content, text))
	p.size += len(text)
}
