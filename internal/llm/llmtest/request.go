package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Request is what the client sent, in any format.
type Request struct {
	// Turn is the place of this request in its conversation, from 1.
	Turn     int
	Messages []Message
	Tools    []string // their names
	Header   http.Header
	Body     string
}

// Message is one message of a request. Role is system, user, assistant or tool.
type Message struct{ Role, Text string }

// Last is the text of the newest message: a tool's result, or what the model was told.
func (r Request) Last() string { return r.Messages[len(r.Messages)-1].Text }

// Brief is the first user message.
func (r Request) Brief() string {
	for _, m := range r.Messages {
		if m.Role == "user" {
			return m.Text
		}
	}
	return ""
}

// Task is the brief's first section. The others may name commits about other work.
func (r Request) Task() string {
	task, _, _ := strings.Cut(r.Brief(), "\n## ")
	return task
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// item is a chat message or an input item of the Responses format.
type item struct {
	function
	Type       string          `json:"type"`
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	Output     string          `json:"output"`
	CallID     string          `json:"call_id"`
	ToolCallID string          `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string   `json:"id"`
		Function function `json:"function"`
	} `json:"tool_calls"`
	Turn int `json:"llmtest_turn"`
}

func (it item) text() string {
	var text string
	if json.Unmarshal(it.Content, &text) == nil {
		return text
	}
	var parts []struct{ Text string }
	_ = json.Unmarshal(it.Content, &parts) // no content is no text
	for _, part := range parts {
		text += part.Text
	}
	return text + it.Output
}

// parse reads a request, and refuses what real servers refuse.
func parse(header http.Header, body []byte) (Request, error) {
	var wire struct {
		Messages, Input []item
		Tools           []struct {
			Name     string
			Function function
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	r := Request{Turn: 1, Header: header, Body: string(body)}
	for _, tool := range wire.Tools {
		r.Tools = append(r.Tools, cmp.Or(tool.Name, tool.Function.Name))
	}
	items := slices.Concat(wire.Messages, wire.Input)
	if header.Get("Anthropic-Version") != "" {
		var err error
		if items, err = itemsOfMessages(body); err != nil {
			return r, err
		}
	}
	for _, it := range items {
		if it.Type == "function_call_output" {
			it.Role = "tool"
		}
		if it.Role == "assistant" {
			r.Turn = cmp.Or(it.Turn, r.Turn) + 1
		}
		if it.Role != "" {
			r.Messages = append(r.Messages, Message{Role: it.Role, Text: it.text()})
		}
	}
	if n := len(r.Messages); n == 0 || r.Messages[n-1].Role == "assistant" {
		return r, errors.New("it leaves the model nothing to answer")
	}
	return r, checkCalls(items)
}

// checkCalls holds each call to a sound id and arguments, and to one result.
func checkCalls(items []item) error {
	var errs []error
	seen, open := map[string]bool{}, map[string]bool{}
	called := func(id string, f function) {
		if id == "" || seen[id] || f.Name == "" || !json.Valid([]byte(f.Arguments)) {
			errs = append(errs, fmt.Errorf("call %q has a bad or repeated id, no name, or arguments that are not JSON", id))
		}
		seen[id], open[id] = true, true
	}
	for _, it := range items {
		switch id := cmp.Or(it.ToolCallID, it.CallID); {
		case it.Type == "function_call":
			called(id, it.function)
		case it.Role == "tool", it.Type == "function_call_output":
			if !open[id] || it.text() == "" {
				errs = append(errs, fmt.Errorf("the result for %q is empty or answers no call", id))
			}
			delete(open, id)
		case it.Role != "" && len(open) > 0:
			errs = append(errs, errors.New("a message comes between a call and its result"))
		}
		for _, call := range it.ToolCalls {
			called(call.ID, call.Function)
		}
	}
	if len(open) > 0 {
		errs = append(errs, errors.New("a call has no result"))
	}
	return errors.Join(errs...)
}
