// Package llm talks to a language model and keeps the durable record of each
// conversation: what was said, and what it cost.
package llm

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Tool is a function that the model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Call is the model's request to run one tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a JSON object.
	Arguments json.RawMessage `json:"arguments"`
	// Invalid says why the arguments are unusable. Such a call must not be
	// run: the reason goes back to the model as a tool error.
	Invalid string `json:"invalid,omitempty"`
}

const (
	noArguments = "{}"
	secretCall  = "the call holds a secret, so it was not run; name the variable that has the value instead"
)

// callReader makes sound calls out of whatever a model sent in one turn.
type callReader struct {
	turn   int
	taken  map[string]bool // the ids that the prompt already holds
	redact redactor
	calls  []Call
}

// read adds a call. arguments is a string of JSON, or on some servers the JSON itself.
func (r *callReader) read(id, name string, arguments json.RawMessage, end ending) Call {
	call := Call{ID: r.uniqueID(r.redact(id)), Name: r.redact(name), Arguments: json.RawMessage(noArguments)}
	parsed, err := parseArguments(arguments)
	switch {
	case !end.normal():
		call.Invalid = r.redact(end.nudge())
	case name == "":
		call.Invalid = "the call names no tool"
	case err != nil:
		call.Invalid = fmt.Sprintf("the arguments are not a JSON object (%v); send the call again", err)
	default:
		if call.Arguments = r.redact.json(parsed); !bytes.Equal(call.Arguments, parsed) {
			call.Invalid = secretCall
		}
	}
	if name == "" {
		call.Name = "unnamed" // servers refuse a transcript with an empty name
	}
	r.calls = append(r.calls, call)
	return call
}

func (r *callReader) uniqueID(id string) string {
	for n := len(r.calls); id == "" || r.taken[id]; n++ {
		id = fmt.Sprintf("t%05dc%02d", r.turn, n) // nine letters and digits, all that some chat templates accept
	}
	r.taken[id] = true
	return id
}

func parseArguments(raw json.RawMessage) (json.RawMessage, error) {
	if bytes.HasPrefix(raw, []byte(`"`)) {
		raw = bytes.TrimSpace([]byte(stringOf(raw)))
	}
	if absent(raw) {
		return json.RawMessage(noArguments), nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return nil, err
	}
	if raw[0] != '{' {
		return nil, fmt.Errorf("they start with %q", raw[0])
	}
	return compact.Bytes(), nil
}
