package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	openai "github.com/sashabaranov/go-openai"
)

// responses is the Responses format, used without state on the server: each
// request carries the transcript, encrypted reasoning included.
type responses struct{}

const functionCall = "function_call"

func (responses) said(text string, calls []Call) []json.RawMessage {
	items := []json.RawMessage{message(openai.ChatMessageRoleAssistant, cmp.Or(text, noText))}
	for _, call := range calls {
		items = append(items, encode(openai.ResponseOutputItem{Type: functionCall, CallID: call.ID, Name: call.Name, Arguments: string(call.Arguments)}))
	}
	return items
}

func (responses) result(callID, text string) json.RawMessage {
	return encode(openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: callID, Output: text})
}

func (responses) send(ctx context.Context, c *Client, r request) exchange {
	req := openai.CreateResponseRequest{
		Model:           c.cfg.Model,
		Input:           r.items,
		MaxOutputTokens: r.output,
		Store:           new(false),
	}
	if !r.NoExtras {
		req.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if c.cfg.ReasoningEffort != "" {
		req.Reasoning = &openai.ResponseReasoning{Effort: c.cfg.ReasoningEffort}
	}
	for _, tool := range r.tools {
		described := openai.NewResponseFunctionTool(tool.definition())
		described.Parameters["strict"] = false // strict would make every optional argument required
		req.Tools = append(req.Tools, described)
	}
	return c.exchange(ctx, nil, func(ctx context.Context, t *rawTransport) error {
		_, err := t.openAI().CreateResponse(ctx, req)
		return err
	})
}

type responsesReply struct {
	Error      json.RawMessage       `json:"error"`
	Status     openai.ResponseStatus `json:"status"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Output []object        `json:"output"`
	Usage  json.RawMessage `json:"usage"`
}

func (responses) parse(_ request, body []byte, calls *callReader) (answer, tokens, error) {
	var reply responsesReply
	if err := json.Unmarshal(body, &reply); err != nil {
		return answer{}, tokens{}, err
	}
	used := readUsage(reply.Usage)
	switch {
	case !absent(reply.Error):
		return answer{}, used, &inlineError{reply.Error}
	case reply.Status == openai.ResponseStatusIncomplete:
		return readOutput(reply.Output, endingOf(cmp.Or(reply.Incomplete.Reason, "max_output_tokens"), false), calls), used, nil
	case reply.Status == openai.ResponseStatusCompleted, reply.Status == "" && reply.Output != nil:
		return readOutput(reply.Output, refusalIn(reply.Output), calls), used, nil
	}
	return answer{}, used, fmt.Errorf("its status is %q", reply.Status)
}

func refusalIn(output []object) ending {
	for _, item := range output {
		var parts []object
		_ = json.Unmarshal(item["content"], &parts) // only a message has parts
		if slices.ContainsFunc(parts, func(part object) bool { return stringOf(part["type"]) == refused }) {
			return ending{Stopped: refused}
		}
	}
	return ending{}
}

func readOutput(output []object, end ending, calls *callReader) answer {
	a := answer{ending: end}
	for _, item := range output {
		switch stringOf(item["type"]) {
		case "message":
			a.Text += textOf(item["content"])
		case functionCall:
			call := calls.read(stringOf(item["call_id"]), stringOf(item["name"]), item["arguments"], end)
			item["call_id"], item["name"], item["arguments"] = encode(call.ID), encode(call.Name), encode(string(call.Arguments))
		}
		a.Items = append(a.Items, encode(item))
	}
	a.Calls = calls.calls
	if !end.normal() || a.Text == "" && len(a.Calls) == 0 {
		a.Items = nil // reasoning that led to nothing whole is refused when sent back
	}
	return a
}
