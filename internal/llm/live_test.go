package llm_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
)

var fileTools = []llm.Tool{
	{Name: "FileRead", Description: "Read a file.", Schema: json.RawMessage(
		`{"type":"object","properties":{"file_path":{"type":"string"}},"required":["file_path"]}`)},
	{Name: "FileEdit", Description: "Replace text in a file.", Schema: json.RawMessage(
		`{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"}},` +
			`"required":["file_path","old_string","new_string"]}`)},
}

// liveConfig is for the real server that the environment names.
func liveConfig(t *testing.T, api string, contextTokens int) config.LLM {
	cfg := priced(config.Default().LLM)
	cfg.BaseURL, cfg.Model = os.Getenv("OODA_TEST_MODEL_URL"), cmp.Or(os.Getenv("OODA_TEST_MODEL"), "local")
	if cfg.BaseURL == "" {
		t.Skip("needs a real model server: set OODA_TEST_MODEL_URL to that of `llama-server --jinja --chat-template-file internal/llm/testdata/tools.jinja`")
	}
	cfg.API, cfg.MaxOutputTokens, cfg.ContextTokens = api, 100, contextTokens
	return cfg
}

// live begins a conversation with that server.
func live(t *testing.T, api string, contextTokens int) *talk {
	c := beginWith(t, liveConfig(t, api, contextTokens), "You mend code with tools.", "Read the file add.py", fileTools...)
	if err := c.client.Ping(t.Context()); !errors.Is(err, llm.ErrUnlisted) { // some servers ignore the name
		require.NoError(t, err)
	}
	return c
}

// Whether the model mends the bug is logged, not asserted: the protocol and the
// books are ours to get right, its skill is not.
func TestARealModelCallsTools(t *testing.T) {
	for _, api := range []string{config.APIChat, config.APIResponses, config.APIMessages} {
		t.Run(api, func(t *testing.T) {
			c := live(t, api, 4096)
			file := "def add(a, b):\n    return a - b\n"
			for turn := 1; turn <= 4; turn++ {
				if turn == 3 {
					require.NoError(t, c.Tell(turn, "bug", "add(2, 3) must be 5. Mend add.py with FileEdit."))
				}
				before, need := c.usage(), c.reservation(turn)
				reply, err := c.try(turn, plenty)
				require.NoError(t, err)
				after := c.usage()
				assert.Greater(t, after.InputTokens, before.InputTokens)
				assert.LessOrEqual(t, after.OutputTokens-before.OutputTokens, 100)
				assert.Less(t, after.Cost-before.Cost, need)
				t.Logf("turn %d: reserved %s, booked %s", turn, need, after.Cost-before.Cost)
				for i := range reply.Calls {
					file = edited(file, c.call(turn, i))
					require.NoError(t, c.SaveResult(turn, i, llm.Result{Text: file}))
				}
			}
			var transcript strings.Builder
			require.NoError(t, c.Render(&transcript))
			t.Logf("%s\nmended: %t", &transcript, strings.Contains(file, "a + b"))
			assert.Equal(t, "FileRead", c.call(1, 0).Name)
			assert.JSONEq(t, `{"file_path":"add.py"}`, string(c.call(1, 0).Arguments))
		})
	}
}

func edited(file string, call llm.Call) string {
	var edit map[string]string
	if call.Name != "FileEdit" || json.Unmarshal(call.Arguments, &edit) != nil {
		return file
	}
	return strings.Replace(file, edit["old_string"], edit["new_string"], 1)
}

// Digits take a token each, so this outgrows a small server though the config allows it.
func TestARealServerIsSentWhatFits(t *testing.T) {
	c := live(t, config.APIChat, 32768)
	c.turn(1, strings.Repeat("1234567 ", 1000))
	var err error
	for range 5 {
		need, before := c.reservation(2), c.usage().Cost
		if _, err = c.try(2, plenty); err == nil {
			assert.Less(t, c.usage().Cost-before, need)
			t.Logf("reserved %s, booked %s", need, c.usage().Cost-before)
			break
		}
		t.Log(err)
	}
	require.NoError(t, err)
}

// Ollama's default context is 4,096 tokens, and it never refuses a prompt.
func TestARealServerIsSentNoBriefThatItWouldCut(t *testing.T) {
	cfg := liveConfig(t, config.APIChat, 32768)
	c := beginWith(t, cfg, "You mend code.", strings.Repeat("Mend the test ", 3000), fileTools...)
	_, err := c.try(1, plenty)
	require.ErrorContains(t, err, "the next attempt sends less", "the server's context must be under 9,000 tokens")
	for i := 0; i < 5 && err != nil; i++ {
		_, err = c.try(1, plenty)
	}
	require.NoError(t, err)
}
