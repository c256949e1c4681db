package meter

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ooda/ooda/agent/config"
)

// format is one of the three wire formats.
type format struct {
	api   string
	route string // below the provider's base URL
	items string // the field that has the conversation
	// passed are the other fields that are forwarded. The rest are dropped, since one that we
	// do not know may raise the price, as a service tier does, or choose another model.
	passed []string
	// event reads the usage in one event of a stream.
	event func(*usageReader, gjson.Result)
}

var formats = map[string]format{
	"/v1/messages": {
		api: config.APIMessages, route: "/messages", items: "messages", event: (*usageReader).messagesEvent,
		passed: strings.Fields(`model stream system tools tool_choice thinking output_config context_management cache_control
			temperature top_p top_k stop_sequences metadata`),
	},
	"/v1/responses": {
		api: config.APIResponses, route: "/responses", items: "input", event: (*usageReader).responsesEvent,
		passed: strings.Fields(`model stream instructions tools tool_choice parallel_tool_calls reasoning text include
			temperature top_p prompt_cache_key`),
	},
	"/v1/chat/completions": {
		api: config.APIChat, route: "/chat/completions", items: "messages", event: (*usageReader).chatEvent,
		passed: strings.Fields(`model stream tools tool_choice parallel_tool_calls reasoning_effort response_format verbosity
			temperature top_p stop seed frequency_penalty presence_penalty prompt_cache_key`),
	},
}

var (
	limitFields = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}

	// refusedFields cannot just be dropped: the reply would not be what the agent takes it for.
	refusedFields = map[string]string{
		"mcp_servers": runByProvider, "container": runByProvider, "web_search_options": runByProvider, "plugins": runByProvider,
		"previous_response_id": heldByProvider, "conversation": heldByProvider, "prompt": heldByProvider,
		"models": "names other models", "fallbacks": "names other models",
	}

	// ownTools are the types of tool that the agent runs itself. Anthropic's have no type, or one with a date.
	ownTools = []string{"", "custom", "function", "namespace", "local_shell", "apply_patch", "bash", "text_editor"}

	// textParts are the types of item and block whose tokens their own bytes bound.
	textParts = strings.Fields(`text input_text output_text refusal message additional_tools
		thinking redacted_thinking reasoning reasoning_text summary_text compaction
		tool_use tool_result tool_reference function_call function_call_output custom_tool_call custom_tool_call_output
		local_shell_call local_shell_call_output apply_patch_call apply_patch_call_output tool_search_call tool_search_output`)
)

const (
	runByProvider  = "has the provider run tools"
	heldByProvider = "adds input that the provider holds, whose cost is unknown"
)
