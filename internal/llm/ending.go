package llm

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// maxTries is how often in a row a model may fail to end a reply normally.
const maxTries = 3

// ending says what kept a reply from ending normally. At most one field is set.
type ending struct {
	CutOff    bool   `json:"cut_off,omitempty"`   // at the output limit
	Malformed bool   `json:"malformed,omitempty"` // the server could not read its tool call
	AsText    bool   `json:"as_text,omitempty"`   // its tool call is in its text
	Stopped   string `json:"stopped,omitempty"`   // any other reason, in the server's word
}

func (e ending) normal() bool { return e == ending{} }

// malformedCall matches how Gemini, Groq, llama.cpp and Ollama report a call that they could not read.
var malformedCall = regexp.MustCompile(`(?i)malformed_function_call|unexpected_tool_call|tool_use_failed|failed to parse (tool call|input at)|error parsing tool call`)

// endingOf reads a server's reason for the end of a reply. An unknown reason is not normal.
func endingOf(reason string, hasCalls bool) ending {
	switch strings.ToLower(reason) {
	case "", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed":
		return ending{}
	case "tool_calls", "tool_call", "tool_use", "function_call":
		return ending{Malformed: !hasCalls}
	case "length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded":
		return ending{CutOff: true}
	}
	if malformedCall.MatchString(reason) {
		return ending{Malformed: true}
	}
	return ending{Stopped: plain.Line(reason, shownName)}
}

// callsInText match the forms in which models write a tool call, and capture the tool's name.
var callsInText = []*regexp.Regexp{
	regexp.MustCompile(`"(?:name|tool|function)"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters|args|input)"\s*:`),
	regexp.MustCompile(`(?s)"(?:arguments|parameters)"\s*:\s*\{.*\}\s*,\s*"name"\s*:\s*"([\w-]+)"`),
	regexp.MustCompile(`(?:<function=|<invoke name="|<tool_call>\s*|\[TOOL_CALLS\])([\w-]+)`),
	regexp.MustCompile(`(?m)^\s*\[?([\w-]+)\((?:\w+=|\{)`),
}

// holdsCall reports whether text spells out a call of one of tools.
func holdsCall(text string, tools []Tool) bool {
	for _, form := range callsInText {
		for _, match := range form.FindAllStringSubmatch(text, -1) {
			if slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == match[1] }) {
				return true
			}
		}
	}
	return false
}

// nudge tells the model why its reply did not count, or is empty if it did.
func (e ending) nudge() string {
	switch {
	case e.CutOff:
		return "Your reply was cut off at the output limit, and no call in it was run. Be brief, and send fewer or smaller calls."
	case e.Malformed:
		return "Your tool call could not be read, and was not run. Send it again with valid JSON arguments. If it was long, split it into smaller calls."
	case e.AsText:
		return "You wrote a tool call as text, so it was not run. Send it as a real tool call, with nothing around it."
	case e.Stopped != "":
		return fmt.Sprintf("Your reply was stopped before its end (%s), and no call in it was run. Go on with the task, or say why you cannot.", e.Stopped)
	}
	return ""
}

// String is the ending in a few words, for a transcript.
func (e ending) String() string {
	switch {
	case e.CutOff:
		return "cut off at the output limit"
	case e.Malformed:
		return "the server could not read its tool call"
	case e.AsText:
		return "a tool call written as text"
	}
	return cmp.Or(e.Stopped, "ended normally")
}

// advice tells a person what to change once the tries are used up. output is the last limit in tokens.
func (e ending) advice(output int) string {
	switch {
	case e.CutOff:
		return fmt.Sprintf("%d replies in a row were cut off, the last at %d tokens: raise llm.max_output_tokens", maxTries, output)
	case e.Malformed:
		return fmt.Sprintf("the server could not read the model's tool call %d times in a row: "+
			"raise llm.max_output_tokens if the calls are long, or set llm.model to one that calls tools better", maxTries)
	case e.AsText:
		return fmt.Sprintf("the model wrote its tool call as text %d times in a row: start its server with a template or parser for "+
			"this model's tool calls (see docs/models.md), or set llm.model to one that can call tools", maxTries)
	}
	return fmt.Sprintf("the provider stopped %d replies in a row (%s): reword the task, or change llm.model", maxTries, e.Stopped)
}
