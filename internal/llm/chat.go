package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	openai "github.com/sashabaranov/go-openai"
)

// noText stands in for an empty reply, which servers refuse to be sent back.
const noText = "(no text)"

// refused is the reason of a reply in which the model declines to answer.
const refused = "refusal"

// chat is the chat completions format.
type chat struct{ model string }

// said stands in for the reasoning that Gemini and DeepSeek demand of every earlier call, even another model's.
func (c chat) said(text string, calls []Call) []json.RawMessage {
	model := strings.ToLower(c.model)
	msg := object{"role": encode(openai.ChatMessageRoleAssistant), "content": encode(cmp.Or(text, noText))}
	var toolCalls []object
	for _, call := range calls {
		toolCalls = append(toolCalls, call.toolCall())
	}
	if len(toolCalls) > 0 {
		if strings.Contains(model, "gemini") {
			toolCalls[0]["extra_content"] = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
		}
		msg["tool_calls"] = encode(toolCalls)
	}
	if strings.Contains(model, "deepseek") {
		msg["reasoning_content"] = encode(" ")
	}
	return []json.RawMessage{encode(msg)}
}

func (c Call) toolCall() object {
	function := openai.FunctionCall{Name: c.Name, Arguments: string(c.Arguments)}
	return object{"id": encode(c.ID), "type": encode(openai.ToolTypeFunction), "function": encode(function)}
}

func (chat) result(callID, text string) json.RawMessage {
	return encode(struct {
		Role    string `json:"role"`
		CallID  string `json:"tool_call_id"`
		Content string `json:"content"`
	}{openai.ChatMessageRoleTool, callID, text})
}

func (chat) send(ctx context.Context, c *Client, r request) exchange {
	req := openai.ChatCompletionRequest{Model: c.cfg.Model, ReasoningEffort: c.cfg.ReasoningEffort}
	if c.usesCompletionTokens(r.OtherLimitField) {
		req.MaxCompletionTokens = r.output
	} else {
		req.MaxTokens = r.output //nolint:staticcheck // some servers read no other field
	}
	for _, tool := range r.tools {
		req.Tools = append(req.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: new(tool.definition())})
	}
	items := r.items
	if isRoutedClaude(c.cfg.Model) && !r.NoExtras {
		items = withCacheMarks(items)
	}
	return c.exchange(ctx, items, func(ctx context.Context, t *rawTransport) error {
		_, err := t.openAI().CreateChatCompletion(ctx, req)
		return err
	})
}

// isRoutedClaude reports whether model is Claude, as OpenRouter and gateways like it name it.
func isRoutedClaude(model string) bool {
	return strings.HasPrefix(strings.TrimPrefix(model, "~"), "anthropic/")
}

// withCacheMarks marks the first and the last message. Claude caches nothing unasked.
func withCacheMarks(items []json.RawMessage) []json.RawMessage {
	marked := slices.Clone(items)
	for _, i := range []int{0, len(items) - 1} {
		var msg object
		_ = json.Unmarshal(items[i], &msg) // neither is a reply, so we wrote it, with text as its content
		msg["content"] = encode([]anthropic.TextBlockParam{{Text: stringOf(msg["content"]), CacheControl: anthropic.NewCacheControlEphemeralParam()}})
		marked[i] = encode(msg)
	}
	return marked
}

// usesCompletionTokens chooses the name of the output limit. Outside OpenAI the
// first guess is max_tokens, because local servers ignore the newer name
// silently, while those that want the newer name say so.
func (c *Client) usesCompletionTokens(other bool) bool {
	if c.cfg.TokenLimitField != "" {
		return c.cfg.TokenLimitField == "max_completion_tokens"
	}
	probe := openai.ChatCompletionRequest{Model: c.cfg.Model, MaxTokens: 1}
	guess := c.host == openAIHost || openai.NewReasoningValidator().Validate(probe) != nil
	return guess != other
}

type chatReply struct {
	Error   json.RawMessage `json:"error"`
	Choices []struct {
		Error        json.RawMessage `json:"error"`
		FinishReason string          `json:"finish_reason"`
		NativeReason string          `json:"native_finish_reason"` // OpenRouter's, from the provider behind it
		Message      object          `json:"message"`
	} `json:"choices"`
	Usage json.RawMessage `json:"usage"`
}

func (chat) parse(_ request, body []byte, calls *callReader) (answer, tokens, error) {
	var reply chatReply
	if err := json.Unmarshal(body, &reply); err != nil {
		return answer{}, tokens{}, err
	}
	used := readUsage(reply.Usage)
	if !absent(reply.Error) {
		return answer{}, used, &inlineError{reply.Error}
	}
	if len(reply.Choices) == 0 {
		return answer{}, used, errors.New("it holds no message")
	}
	choice := reply.Choices[0]
	switch {
	case malformedCall.MatchString(choice.NativeReason):
		choice.FinishReason = choice.NativeReason
	case !absent(choice.Error), choice.FinishReason == "error":
		return answer{}, used, &inlineError{choice.Error}
	case choice.Message == nil && endingOf(choice.FinishReason, false).normal():
		return answer{}, used, errors.New("it holds no message")
	case stringOf(choice.Message["refusal"]) != "":
		choice.FinishReason = refused
	}
	a, err := readMessage(choice.Message, choice.FinishReason, calls)
	return a, used, err
}

// readMessage reads a message and mends it, so that the server takes it back.
func readMessage(sent object, reason string, calls *callReader) (answer, error) {
	msg := object{}
	maps.Copy(msg, sent)
	maps.DeleteFunc(msg, func(_ string, value json.RawMessage) bool { return absent(value) })
	var toolCalls []object
	if raw, ok := msg["tool_calls"]; ok {
		if err := json.Unmarshal(raw, &toolCalls); err != nil {
			return answer{}, err
		}
	}
	end := endingOf(reason, len(toolCalls) > 0)
	for i, toolCall := range toolCalls {
		var function object
		_ = json.Unmarshal(toolCall["function"], &function) // without one, the call names no tool
		call := calls.read(stringOf(toolCall["id"]), stringOf(function["name"]), function["arguments"], end)
		toolCalls[i] = object{}
		maps.Copy(toolCalls[i], toolCall)
		maps.Copy(toolCalls[i], call.toolCall())
	}
	text := cmp.Or(textOf(msg["content"]), stringOf(msg["refusal"]))
	msg["role"], msg["tool_calls"] = encode(openai.ChatMessageRoleAssistant), encode(toolCalls)
	if len(toolCalls) == 0 {
		delete(msg, "tool_calls")
		if strings.TrimSpace(textOf(msg["content"])) == "" {
			msg["content"] = encode(noText)
		}
	}
	return answer{Text: text, Calls: calls.calls, ending: end, Items: []json.RawMessage{encode(msg)}}, nil
}

// textOf reads content that is a string or a list of parts.
func textOf(content json.RawMessage) string {
	var parts []object
	if json.Unmarshal(content, &parts) != nil {
		return stringOf(content)
	}
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(cmp.Or(stringOf(part["text"]), stringOf(part["refusal"])))
	}
	return text.String()
}
