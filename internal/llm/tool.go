// Package llm talks to a language model and keeps the durable record of each
// conversation: what was said, and what it cost.
package llm

import "encoding/json"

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
