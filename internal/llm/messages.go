package llm

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	openai "github.com/sashabaranov/go-openai"

	"github.com/ooda/ooda/agent/config"
)

// messages is Anthropic's Messages format.
type messages struct{}

const (
	textBlock    = "text"
	toolUseBlock = "tool_use"
)

// blocks is a message whose content is a list.
type blocks struct {
	Role    string   `json:"role"`
	Content []object `json:"content"`
	// Seal is ours, and is not sent. It is the digest of a reply and of all that came before it.
	Seal string `json:"seal,omitempty"`
}

func blockOf(block anthropic.ContentBlockParamUnion) (fields object) {
	_ = json.Unmarshal(encode(block), &fields) // it has just been encoded
	return fields
}

// notInID matches what other providers allow in a call's id, and Anthropic does not.
var notInID = regexp.MustCompile(`[^\w-]`)

func toolUseID(callID string) string { return notInID.ReplaceAllString(callID, "_") }

func (messages) said(text string, calls []Call) []json.RawMessage {
	if strings.TrimSpace(text) == "" {
		text = noText
	}
	msg := blocks{Role: openai.ChatMessageRoleAssistant, Content: []object{blockOf(anthropic.NewTextBlock(text))}}
	for _, call := range calls {
		msg.Content = append(msg.Content, blockOf(anthropic.NewToolUseBlock(toolUseID(call.ID), call.Arguments, call.Name)))
	}
	return []json.RawMessage{encode(msg)}
}

func (messages) result(callID, text string) json.RawMessage {
	block := object{"type": encode("tool_result"), "tool_use_id": encode(toolUseID(callID)), "content": encode(text)}
	return encode(blocks{Role: openai.ChatMessageRoleUser, Content: []object{block}})
}

// arranged is a request as the API wants it: the system prompt apart, and the roles in turn.
type arranged struct {
	system   string
	messages []blocks
	digest   string // of the whole
}

// arrange also drops each thinking block whose reply no longer follows the prompt that it
// answered, as after a trim: the block is signed with that prompt, and would be refused.
func arrange(r request) arranged {
	out := arranged{digest: digest(string(encode(r.tools)))}
	for _, item := range r.items {
		var msg blocks
		var text plainMessage
		if json.Unmarshal(item, &text) != nil {
			_ = json.Unmarshal(item, &msg) // an item is one or the other
		} else {
			msg = blocks{Role: text.Role, Content: []object{blockOf(anthropic.NewTextBlock(text.Content))}}
		}
		if msg.Seal != "" && msg.Seal != out.seal(msg.Content) {
			msg.Content = slices.DeleteFunc(msg.Content, func(block object) bool { return strings.HasSuffix(stringOf(block["type"]), "thinking") })
		}
		msg.Seal, out.digest = "", out.seal(msg.Content)
		switch last := len(out.messages) - 1; {
		case text.Role == openai.ChatMessageRoleSystem:
			out.system = text.Content
		case last >= 0 && out.messages[last].Role == msg.Role:
			out.messages[last].Content = append(out.messages[last].Content, msg.Content...)
		default:
			out.messages = append(out.messages, msg)
		}
	}
	return out
}

func (a arranged) seal(next []object) string { return digest(a.digest, string(encode(next))) }

func (messages) send(ctx context.Context, c *Client, r request) exchange {
	req := messageParams(c.cfg, r)
	return c.exchange(ctx, nil, func(ctx context.Context, t *rawTransport) error {
		// A bare service, unlike the SDK's client, takes no key or address from the environment.
		api := anthropic.NewMessageService(option.WithBaseURL(strings.TrimSuffix(c.baseURL, "/v1")+"/"), option.WithHTTPClient(t),
			option.WithMaxRetries(0), option.WithRequestTimeout(c.cfg.Timeout.Duration()), option.WithoutOpenTelemetry())
		_, err := api.New(ctx, req, option.WithResponseBodyInto(new([]byte)))
		return err
	})
}

// messageParams marks two places for the cache: the end of the tools and the system prompt,
// which changes share and trims keep, and the end of the prompt, where the next turn starts.
func messageParams(cfg config.LLM, r request) anthropic.MessageNewParams {
	req, prompt := anthropic.MessageNewParams{Model: cfg.Model, MaxTokens: int64(r.output)}, arrange(r)
	var mark anthropic.CacheControlEphemeralParam
	if !r.NoExtras {
		mark = anthropic.NewCacheControlEphemeralParam()
		last := prompt.messages[len(prompt.messages)-1].Content
		last[len(last)-1]["cache_control"] = encode(mark)
	}
	if prompt.system != "" {
		req.System = []anthropic.TextBlockParam{{Text: prompt.system, CacheControl: mark}}
	}
	for _, msg := range prompt.messages {
		req.Messages = append(req.Messages, param.Override[anthropic.MessageParam](encode(msg)))
	}
	for _, tool := range r.tools {
		req.Tools = append(req.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description), InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.schema()),
		}})
	}
	switch cfg.ReasoningEffort {
	case "":
	case "none":
		req.Thinking.OfDisabled = &anthropic.ThinkingConfigDisabledParam{}
	default:
		req.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{}
		req.OutputConfig.Effort = anthropic.OutputConfigEffort(cfg.ReasoningEffort)
	}
	return req
}

type messagesReply struct {
	Error      json.RawMessage `json:"error"`
	Content    []object        `json:"content"`
	StopReason string          `json:"stop_reason"`
	Usage      json.RawMessage `json:"usage"`
}

func (messages) parse(r request, body []byte, calls *callReader) (answer, tokens, error) {
	var reply messagesReply
	if err := json.Unmarshal(body, &reply); err != nil {
		return answer{}, tokens{}, err
	}
	used := readMessagesUsage(reply.Usage)
	switch {
	case !absent(reply.Error):
		return answer{}, used, &inlineError{reply.Error}
	case reply.StopReason == "":
		return answer{}, used, errors.New("it has no stop_reason")
	}
	msg := blocks{Role: openai.ChatMessageRoleAssistant, Content: slices.DeleteFunc(reply.Content, func(block object) bool {
		return block == nil || stringOf(block["type"]) == textBlock && strings.TrimSpace(stringOf(block["text"])) == "" // refused when sent back
	})}
	isCall := func(block object) bool { return stringOf(block["type"]) == toolUseBlock }
	a := answer{ending: endingOf(reply.StopReason, slices.ContainsFunc(msg.Content, isCall))}
	for _, block := range msg.Content {
		if isCall(block) {
			call := calls.read(stringOf(block["id"]), stringOf(block["name"]), block["input"], a.ending)
			block["id"], block["name"], block["input"] = encode(toolUseID(call.ID)), encode(call.Name), call.Arguments
		}
		a.Text += stringOf(block["text"])
	}
	a.Calls = calls.calls
	if a.normal() && (a.Text != "" || len(a.Calls) > 0) { // thinking alone, or cut off, cannot go back
		msg.Seal = arrange(r).seal(msg.Content)
		a.Items = []json.RawMessage{encode(msg)}
	}
	return a, used, nil
}
