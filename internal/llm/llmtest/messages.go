package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

func (r Reply) message(turn int) fields {
	content, stop := []fields{{"type": "text", "text": r.Text, turnField: turn}}, "end_turn"
	for i, call := range r.Calls {
		input := json.RawMessage(call.Arguments)
		if !json.Valid(input) {
			input = encode(call.Arguments)
		}
		content, stop = append(content, fields{"type": "tool_use", "id": callID(turn, i), "name": call.Name, "input": input, turnField: turn}), "tool_use"
	}
	if r.CutOff {
		stop = "max_tokens"
	}
	body := fields{"type": "message", "role": "assistant", "content": content, "stop_reason": stop}
	if u := r.Usage; u != nil {
		body["usage"] = fields{"input_tokens": u.Input - u.Cached, "cache_read_input_tokens": u.Cached, "output_tokens": u.Output}
	}
	return body
}

// block is a part of a message in Anthropic's format.
type block struct {
	Type, Text, ID, Name, Content string
	Input                         json.RawMessage
	ToolUseID                     string `json:"tool_use_id"`
	Turn                          int    `json:"llmtest_turn"`
}

var toolUseID = regexp.MustCompile(`^[\w-]+$`)

// itemsOfMessages reads a request in Anthropic's format, and refuses what Anthropic refuses.
func itemsOfMessages(body []byte) (items []item, err error) {
	var wire struct {
		System   []block
		Messages []struct {
			Role    string
			Content []block
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return nil, err
	}
	for _, b := range wire.System {
		items = append(items, item{Role: "system", Output: b.Text})
	}
	for i, msg := range wire.Messages {
		if msg.Role != []string{"user", "assistant"}[i%2] || len(msg.Content) == 0 {
			return nil, errors.New("a message is empty or out of turn")
		}
		said, calls := item{Role: msg.Role}, []item{}
		for _, b := range msg.Content {
			said.Turn, said.Output = cmp.Or(said.Turn, b.Turn), said.Output+b.Text
			switch {
			case b.Type == "text" && strings.TrimSpace(b.Text) == "", b.Type == "tool_use" && !toolUseID.MatchString(b.ID):
				return nil, errors.New("a block has no text, or a bad id")
			case b.Type == "tool_use":
				calls = append(calls, item{Type: "function_call", CallID: b.ID, function: function{b.Name, string(b.Input)}})
			case b.Type == "tool_result":
				items = append(items, item{Role: "tool", ToolCallID: b.ToolUseID, Output: b.Content})
			}
		}
		if said.Output != "" || msg.Role == "assistant" {
			items = append(items, said)
		}
		items = append(items, calls...)
	}
	return items, nil
}
