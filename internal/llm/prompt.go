package llm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/ooda/ooda/agent/config"
)

const (
	// bytesPerToken is on the safe side for code and prose. For text that is
	// denser still, the server's refusal tightens the budget.
	bytesPerToken = 3
	// The least that is left of a clipped brief, and of any other text.
	minBrief = 2048
	minText  = 256
	// maxCarried bounds what is kept of the notes of trimmed turns.
	maxCarried = 8192
)

// window says which turns the model no longer sees.
type window struct {
	Dropped int `json:"dropped,omitempty"`
	// Told is the last thing told in those turns. It is likely still the task.
	Told string `json:"told,omitempty"`
}

// prompt is a request and how it was fitted.
type prompt struct {
	request
	window window
	size   int // in bytes
}

// PromptBudget is the room for a prompt, in bytes.
func PromptBudget(cfg config.LLM) int {
	return bytesPerToken * max(cfg.ContextTokens-cfg.MaxOutputTokens, cfg.ContextTokens/2)
}

// fit builds a request of at most budget bytes, or else the smallest that still
// shows the model its last turn. When turns must go, half the room is cleared at
// once, so that the prefix then stays the same, and cached, for many turns.
func (t *transcript) fit(c *Client, budget int) prompt {
	fixed := len(t.opening.System) + len(encode(t.opening.Tools))
	brief := clip(c.vault.RedactHeld(t.opening.Brief), max((budget-fixed)/2, minBrief))
	room := budget - fixed - len(brief)
	w := writer{client: c, room: room, system: t.opening.System, brief: brief}

	sizes, rest := make([]int, len(t.steps)), 0
	for i, s := range t.steps {
		sizes[i] = len(w.said(s)) + size(w.turn(s))
		rest += sizes[i]
	}
	first, view := 0, t.window
	if rest+len(w.gap(view)) > room {
		for ; first < len(t.steps)-2 && rest+len(w.gap(view)) > room/2; first++ {
			rest -= sizes[first]
			view.Dropped = t.steps[first].turn
			if told := t.steps[first].told; told != "" {
				view.Told = clip(told, maxCarried)
			}
		}
	}
	items := w.items(view, t.steps[first:])
	return prompt{request: request{items: items, tools: t.opening.Tools}, window: view, size: fixed - len(t.opening.System) + size(items)}
}

// writer turns steps into items. How it clips a step depends on the room and on
// that step alone, so a step reads the same in each request.
type writer struct {
	client        *Client
	room          int
	system, brief string
}

func (w writer) items(view window, steps []step) []json.RawMessage {
	var items []json.RawMessage
	if w.system != "" {
		items = append(items, message(openai.ChatMessageRoleSystem, w.client.vault.RedactHeld(w.system)))
	}
	afterResults := false
	for i, s := range steps {
		// One message, since some chat templates refuse two of a role in a row.
		text := w.said(s)
		if i == 0 {
			text = paragraphs(w.brief, w.gap(view), text)
		}
		if text == "" && !afterResults {
			text = goOn
		}
		if text != "" {
			items = append(items, message(openai.ChatMessageRoleUser, text))
		}
		items = append(items, w.turn(s)...)
		afterResults = len(s.results) > 0
	}
	return items
}

// said is what the user says before a turn.
func (w writer) said(s step) string {
	return paragraphs(clip(w.client.vault.RedactHeld(s.told), max(w.room/6, minText)), s.record.Loop.warning())
}

// gap tells the model what it is missing.
func (w writer) gap(view window) string {
	if view.Dropped == 0 {
		return ""
	}
	text := fmt.Sprintf("[Your first %d turns are left out to save room. What they did still stands; look again at whatever you need.]", view.Dropped)
	if view.Told == "" {
		return text
	}
	return paragraphs(text, "[The last message to you in those turns:]", clip(w.client.vault.RedactHeld(view.Told), max(w.room/8, minText)))
}

// turn is a reply and its results, which together get half the room.
func (w writer) turn(s step) []json.RawMessage {
	a, api := s.record.Answer, w.client.api
	if a == nil {
		return nil
	}
	items := slices.Clone(a.Items)
	if len(items) == 0 || a.Source != w.client.source() {
		items = api.said(a.Text, a.Calls)
	}
	each := max(fairShare(s.results, w.room/2-size(items)), minText)
	for i, text := range s.results {
		items = append(items, api.result(a.Calls[i].ID, clip(w.client.vault.RedactHeld(text), each)))
	}
	return items
}

// fairShare is the greatest length to which texts can be cut to fit room
// together. Short ones leave their share to the long.
func fairShare(texts []string, room int) int {
	byLength := slices.SortedFunc(slices.Values(texts), func(a, b string) int { return len(a) - len(b) })
	left := room
	for i, text := range byLength {
		if share := left / (len(texts) - i); len(text) > share {
			return share
		}
		left -= len(text)
	}
	return room
}

// clip keeps the head and the tail of a text that is over limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	mark := fmt.Sprintf("\n[… the middle of these %d bytes is left out …]\n", len(text))
	half := max(limit-len(mark), 0) / 2
	return strings.ToValidUTF8(text[:half], "") + mark + strings.ToValidUTF8(text[len(text)-half:], "")
}

func size(items []json.RawMessage) (bytes int) {
	for _, item := range items {
		bytes += len(item)
	}
	return bytes
}

// BriefRoom is the size in bytes up to which a brief is sent whole, beside a system prompt and tools.
func BriefRoom(cfg config.LLM, system string, tools []Tool) int {
	return max((PromptBudget(cfg)-len(system)-len(encode(tools)))/2, minBrief)
}
