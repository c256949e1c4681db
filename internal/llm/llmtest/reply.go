package llmtest

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// Reply is how the server answers a request. Unless changed, it reports
// DefaultUsage.
type Reply struct {
	Text  string
	Calls []Call
	// CutOff ends the reply as if at the output limit.
	CutOff bool
	// Usage is what the reply reports; nil reports none.
	Usage *Usage

	status  int
	body    string
	header  http.Header
	gate    *Gate
	dropped bool
}

// Call is a tool call. Arguments is sent as it is, valid or not.
type Call struct{ Name, Arguments string }

// Usage is a count of tokens. Cached is a part of Input.
type Usage struct{ Input, Cached, Output int }

// DefaultUsage is what Say and Use report.
func DefaultUsage() *Usage { return &Usage{Input: 1000, Output: 100} }

// Say is a reply without tool calls, which ends the model's turn.
func Say(text string) Reply { return Reply{Text: text, Usage: DefaultUsage()} }

// Use is a reply that calls a tool. arguments is JSON text, or a value to encode.
func Use(tool string, arguments any) Reply { return Say("").And(tool, arguments) }

// And adds a tool call to r.
func (r Reply) And(tool string, arguments any) Reply {
	text, ok := arguments.(string)
	if !ok {
		text = string(encode(arguments))
	}
	r.Calls = append(r.Calls[:len(r.Calls):len(r.Calls)], Call{Name: tool, Arguments: text})
	return r
}

// Using makes r report so many tokens.
func (r Reply) Using(input, cached, output int) Reply {
	r.Usage = &Usage{Input: input, Cached: cached, Output: output}
	return r
}

// After holds r until the gate is released or the client goes away.
func (r Reply) After(gate *Gate) Reply {
	r.gate = gate
	return r
}

// Status is a bare HTTP reply with that code and body.
func Status(code int, body string) Reply { return Reply{status: code, body: body} }

// Header adds a header to r.
func (r Reply) Header(name, value string) Reply {
	r.header = r.header.Clone()
	if r.header == nil {
		r.header = http.Header{}
	}
	r.header.Set(name, value)
	return r
}

// Drop is a reply whose connection breaks in the middle of the body.
func Drop() Reply { return Reply{status: http.StatusOK, body: `{"choices":[{"mess`, dropped: true} }

// mishap reports whether r is something other than a turn of the model.
func (r Reply) mishap() bool { return r.status != 0 }

// fields is a JSON object on the wire.
type fields map[string]any

// turnField carries the turn's number in each reply. The client sends it back
// like any provider's own field, which tells the server where a conversation
// stands, however it was trimmed or repeated.
const turnField = "llmtest_turn"

func callID(turn, i int) string { return fmt.Sprintf("call_%d_%d", turn, i) }

func (r Reply) chat(turn int) fields {
	message, finish := fields{"role": "assistant", "content": r.Text, turnField: turn}, "stop"
	var calls []fields
	for i, call := range r.Calls {
		calls = append(calls, fields{"id": callID(turn, i), "type": "function", "function": fields{"name": call.Name, "arguments": call.Arguments}})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	if r.CutOff {
		finish = "length"
	}
	body := fields{"object": "chat.completion", "choices": []fields{{"message": message, "finish_reason": finish}}}
	if u := r.Usage; u != nil {
		body["usage"] = fields{"prompt_tokens": u.Input, "completion_tokens": u.Output, "prompt_tokens_details": fields{"cached_tokens": u.Cached}}
	}
	return body
}

func (r Reply) response(turn int) fields {
	output := []fields{{"type": "message", "role": "assistant", "content": []fields{{"type": "output_text", "text": r.Text}}, turnField: turn}}
	for i, call := range r.Calls {
		output = append(output, fields{"type": "function_call", "call_id": callID(turn, i), "name": call.Name, "arguments": call.Arguments})
	}
	body := fields{"object": "response", "status": "completed", "output": output}
	if r.CutOff {
		body["status"], body["incomplete_details"] = "incomplete", fields{"reason": "max_output_tokens"}
	}
	if u := r.Usage; u != nil {
		body["usage"] = fields{"input_tokens": u.Input, "output_tokens": u.Output, "input_tokens_details": fields{"cached_tokens": u.Cached}}
	}
	return body
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
