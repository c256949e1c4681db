package llm_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/secrets"
)

const plenty = 1000 * units.Dollar

var bash = llm.Tool{
	Name: "Bash", Description: "Run a command.",
	Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
}

// talk is a conversation that has begun, and its client.
type talk struct {
	*llm.Conversation
	t      *testing.T
	dir    string
	client *llm.Client
}

func begin(t *testing.T, cfg config.LLM) *talk {
	t.Helper()
	return beginWith(t, cfg, "You mend code.", "Mend the test.", bash)
}

func beginWith(t *testing.T, cfg config.LLM, system, brief string, tools ...llm.Tool) *talk {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "transcript")
	c := &talk{Conversation: llm.Open(dir, nil), t: t, dir: dir}
	c.configure(cfg)
	require.NoError(t, c.Begin(system, brief, tools))
	return c
}

// connect gives the client a key, unless that is empty, and a vault that also holds others.
func connect(cfg config.LLM, key string, held ...string) (*llm.Client, error) {
	cfg.APIKey = ""
	if key != "" {
		cfg.APIKey = "$KEY"
	}
	vault := secrets.New(func(string) string { return key })
	vault.Hold(held...)
	return llm.Connect(cfg, vault)
}

func (c *talk) configure(cfg config.LLM) {
	var err error
	c.client, err = connect(cfg, "")
	require.NoError(c.t, err)
}

// try asks through a new Conversation, as a restarted worker would.
func (c *talk) try(turn int, limit units.Money) (llm.Reply, error) {
	return llm.Open(c.dir, nil).Ask(c.t.Context(), c.client, turn, limit)
}

// turn asks, and gives each call the same result.
func (c *talk) turn(turn int, result string) llm.Reply {
	c.t.Helper()
	reply, err := c.try(turn, plenty)
	require.NoError(c.t, err)
	for i := range reply.Calls {
		require.NoError(c.t, c.SaveResult(turn, i, llm.Result{Text: result}))
	}
	return reply
}

func (c *talk) usage() llm.Usage {
	c.t.Helper()
	usage, err := c.Usage()
	require.NoError(c.t, err)
	return usage
}

func (c *talk) call(turn, i int) llm.Call {
	c.t.Helper()
	call, err := c.Call(turn, i)
	require.NoError(c.t, err)
	return call
}

// reservation is the least money for which turn is asked.
func (c *talk) reservation(turn int) units.Money {
	c.t.Helper()
	reply, err := c.try(turn, 0)
	require.NoError(c.t, err)
	require.Positive(c.t, reply.Need)
	return reply.Need
}

// worstCase is what turn reserves when money is no object, at the default output limit.
func (c *talk) worstCase(turn int, cfg config.LLM) units.Money {
	c.t.Helper()
	return c.reservation(turn) + (4096-1024)*cfg.Price.Output/1_000_000
}

func run(command string) llmtest.Reply {
	return llmtest.Use("Bash", map[string]string{"command": command})
}

// raw is a chat completion around a message, as the server wrote it.
func raw(message string) llmtest.Reply {
	return llmtest.Status(200, `{"choices":[{"message":`+message+`}],"usage":{"prompt_tokens":10,"completion_tokens":1}}`)
}

// inOrder answers the nth request with the nth reply, and later ones with the last.
func inOrder(t *testing.T, replies ...llmtest.Reply) *llmtest.Server {
	n := -1
	return llmtest.Func(t, func(llmtest.Request) llmtest.Reply {
		n++
		return replies[min(n, len(replies)-1)]
	})
}

func lastRequest(server *llmtest.Server) llmtest.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

func field[T any](t *testing.T, r llmtest.Request, name string) (value T) {
	t.Helper()
	var body map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(r.Body), &body))
	if body[name] != nil {
		require.NoError(t, json.Unmarshal(body[name], &value))
	}
	return value
}

// eachAPI runs test for each wire format.
func eachAPI(t *testing.T, test func(t *testing.T, of func(*llmtest.Server) config.LLM)) {
	for _, api := range []string{config.APIChat, config.APIResponses, config.APIMessages} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, func(s *llmtest.Server) config.LLM {
				cfg := s.LLM()
				cfg.API = api
				return cfg
			})
		})
	}
}
