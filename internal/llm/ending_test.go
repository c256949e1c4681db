package llm_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func choice(fields string) llmtest.Reply { return llmtest.Status(200, `{"choices":[{`+fields+`}]}`) }

func cutOff() llmtest.Reply {
	reply := llmtest.Say("Next I will")
	reply.CutOff = true
	return reply
}

func outputLimits(t *testing.T, server *llmtest.Server) (limits []int) {
	t.Helper()
	for _, r := range server.Requests() {
		limits = append(limits, field[int](t, r, "max_tokens"))
	}
	return limits
}

func TestOnlyANormalReplyEndsTheWork(t *testing.T) {
	for name, tc := range map[string]struct {
		api          string
		reply        llmtest.Reply
		told, advice string
	}{
		"cut off":   {reply: cutOff(), told: "cut off", advice: "llm.max_output_tokens"},
		"filtered":  {reply: choice(`"finish_reason":"content_filter","message":{"content":"Now the sec"}`), told: "content_filter", advice: "llm.model"},
		"unknown":   {reply: choice(`"finish_reason":"insufficient_system_resource","message":{}`), told: "stopped", advice: "insufficient_system_resource"},
		"refused":   {reply: raw(`{"content":null,"refusal":"No."}`), told: "stopped", advice: "refusal"},
		"Gemini":    {reply: choice(`"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL"`), told: "valid JSON", advice: "llm.model"},
		"routed":    {reply: choice(`"finish_reason":"error","native_finish_reason":"MALFORMED_FUNCTION_CALL","message":{}`), told: "valid JSON", advice: "llm.model"},
		"lost call": {reply: choice(`"finish_reason":"tool_calls","message":{"tool_calls":[]}`), told: "valid JSON", advice: "llm.model"},
		"as text":   {reply: llmtest.Say(`<tool_call>{"name": "Bash", "arguments": {"command": "ls"}}</tool_call>`), told: "as text", advice: "template or parser"},
		"filtered response": {api: config.APIResponses, told: "content_filter", advice: "llm.model",
			reply: llmtest.Status(200, `{"status":"incomplete","incomplete_details":{"reason":"content_filter"},"output":[]}`)},
		"refused response": {api: config.APIResponses, told: "stopped", advice: "refusal",
			reply: llmtest.Status(200, `{"status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`)},
	} {
		t.Run(name, func(t *testing.T) {
			server := inOrder(t, tc.reply, tc.reply, run("ls"), tc.reply)
			cfg := server.LLM()
			cfg.API = cmp.Or(tc.api, cfg.API)
			c := begin(t, cfg)
			for turn := 1; turn <= 5; turn++ {
				reply := c.turn(turn, "ok")
				assert.Equal(t, turn != 3, reply.Unfinished)
				assert.Empty(t, reply.GiveUp, "a good reply starts the count again")
			}
			assert.Contains(t, c.turn(6, "").GiveUp, tc.advice)
			assert.Contains(t, c.turn(6, "").GiveUp, tc.advice, "the saved reply says the same")
			assert.Contains(t, lastRequest(server).Last(), tc.told)
		})
	}
}

func TestNothingRunsFromAFilteredReply(t *testing.T) {
	c := begin(t, inOrder(t, choice(`"finish_reason":"content_filter","message":{"tool_calls":[{"function":{"name":"Bash"}}]}`)).LLM())
	c.turn(1, "")
	assert.Contains(t, c.call(1, 0).Invalid, "content_filter")
}

func TestACallWrittenAsTextIsToldFromProse(t *testing.T) {
	for text, want := range map[string]bool{
		"```json\n{\n  \"name\": \"Bash\",\n  \"parameters\": {}\n}\n```": true,
		`[{"arguments": {"command": "ls"}, "name": "Bash"}]`:              true,
		`<function=Bash><parameter=command>ls`:                            true,
		`[TOOL_CALLS]Bash[ARGS]{}`:                                        true,
		`[Bash(command="ls")]`:                                            true,
		`I ran the tests with Bash (all pass).`:                           false,
		`The fixture is now {"name": "Bash"}.`:                            false,
		`It parses {"name": "add", "arguments": {}}.`:                     false,
		"It now calls\nround(digits=2)":                                   false,
	} {
		assert.Equal(t, want, begin(t, llmtest.New(t, llmtest.Say(text)).LLM()).turn(1, "").Unfinished, text)
	}
}

func TestAnErrorAboutTheModelsCallIsNoOutage(t *testing.T) {
	for _, failure := range []llmtest.Reply{
		refusal(500, "Failed to parse tool call arguments as JSON: missing closing quote"),
		llmtest.Status(400, `{"error":{"message":"Failed to call a function.","code":"tool_use_failed"}}`),
	} {
		server := llmtest.New(t, failure, run("ls"), failure)
		c := begin(t, server.LLM())
		assert.Equal(t, llm.Reply{Calls: 1}, c.turn(1, "ok"))
		assert.Contains(t, lastRequest(server).Last(), "could not be read")
		assert.Contains(t, c.turn(2, "").GiveUp, "llm.max_output_tokens")
		assert.Equal(t, []int{4096, 8192, 8192, 16384, 16384}, outputLimits(t, server))
		assert.Equal(t, llmtest.CallCost, c.usage().Cost)
	}
}

func TestACallThatACapMayHaveCutOffAsksForMoney(t *testing.T) {
	c := begin(t, priced(inOrder(t, refusal(500, "Failed to parse tool call arguments as JSON")).LLM()))
	limit := 2 * c.reservation(1)
	reply, err := c.try(1, limit)
	require.NoError(t, err)
	assert.Empty(t, reply.GiveUp)
	assert.Greater(t, reply.Need, limit)
}

func TestOnlyTheDefaultOutputLimitGrows(t *testing.T) {
	for key, want := range map[string][]int{``: {4096, 8192, 16384}, `"max_output_tokens":4096`: {4096, 4096, 4096}} {
		server := inOrder(t, cutOff())
		cfg := server.LLM()
		cfg.OutputStated = loadLLM(t, `{"llm":{`+key+`}}`).OutputStated
		c := begin(t, cfg)
		c.turn(1, "")
		c.turn(2, "")
		assert.Contains(t, c.turn(3, "").GiveUp, fmt.Sprint(want[2], " tokens"))
		assert.Equal(t, want, outputLimits(t, server))
	}
}

func TestAGrownLimitThatIsRefusedIsTakenBack(t *testing.T) {
	server := llmtest.New(t, cutOff(), refusal(400, "max_tokens is too large"), cutOff())
	c := begin(t, server.LLM())
	for turn := 1; turn <= 3; turn++ {
		c.turn(turn, "")
	}
	assert.Equal(t, []int{4096, 8192, 4096, 4096}, outputLimits(t, server))
}

func TestARequestOverTheRateLimitIsTrimmed(t *testing.T) {
	server := llmtest.New(t, refusal(429, "Request too large for m on tokens per min (TPM): Limit 6000, Requested 9000."), llmtest.Say("ok"))
	c := beginWith(t, server.LLM(), "", strings.Repeat("Mend it. ", 3000))
	require.ErrorContains(t, second(c.try(1, plenty)), "sends less")
	c.turn(1, "")
	assert.Less(t, len(lastRequest(server).Body), len(server.Requests()[0].Body)/2)
}

func TestEncryptedReasoningIsNotAskedOfAModelThatRefusesIt(t *testing.T) {
	server := llmtest.New(t, refusal(400, "Encrypted content is not supported with this model."), llmtest.Say("ok"))
	cfg := server.LLM()
	cfg.API = config.APIResponses
	assert.Equal(t, "ok", begin(t, cfg).turn(1, "").Text)
	assert.NotContains(t, lastRequest(server).Body, "encrypted")
}
