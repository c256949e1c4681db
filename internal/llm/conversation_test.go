package llm_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestEachStepCanBeRepeated(t *testing.T) {
	eachAPI(t, func(t *testing.T, of func(*llmtest.Server) config.LLM) {
		server := llmtest.New(t, run("ls"), llmtest.Say("Mended."), llmtest.Say("Really."))
		c := begin(t, of(server))
		for _, result := range []string{"first", "second"} {
			require.NoError(t, c.Begin("other", "other", nil))
			assert.Equal(t, llm.Reply{Calls: 1}, c.turn(1, result))
			assert.Equal(t, llm.Reply{Text: "Mended."}, c.turn(2, ""))
			require.NoError(t, c.Tell(3, "tests", "Red, "+result))
			require.NoError(t, c.Tell(3, "review", "Rename it."))
			c.turn(3, "")
		}

		require.Len(t, server.Requests(), 3)
		assert.Equal(t, []string{"Bash"}, lastRequest(server).Tools)
		assert.Equal(t, []llmtest.Message{
			{Role: "system", Text: "You mend code."}, {Role: "user", Text: "Mend the test."},
			{Role: "assistant"}, {Role: "tool", Text: "first"},
			{Role: "assistant", Text: "Mended."}, {Role: "user", Text: "Red, first\n\nRename it."},
		}, lastRequest(server).Messages)
		assert.Equal(t, llm.Usage{Calls: 3, InputTokens: 3000, OutputTokens: 300, Cost: 3 * llmtest.CallCost}, c.usage())
		assert.JSONEq(t, `{"command":"ls"}`, string(c.call(1, 0).Arguments))

		saved, err := c.try(2, 0)
		require.NoError(t, err)
		assert.Equal(t, "Mended.", saved.Text, "a saved reply needs no money")
	})
}

func TestACallStartsOnce(t *testing.T) {
	c := llm.Open(t.TempDir(), nil)
	for _, want := range []bool{true, false} {
		first, err := c.Start(1, 0)
		require.NoError(t, err)
		assert.Equal(t, want, first)
	}
	_, ok, err := c.Result(1, 0)
	require.NoError(t, err)
	assert.False(t, ok)

	require.NoError(t, c.SaveResult(1, 0, llm.Result{Text: "done", Patch: "abc"}))
	result, ok, err := c.Result(1, 0)
	require.NoError(t, err)
	assert.True(t, ok)
	assert.Equal(t, llm.Result{Text: "done", Patch: "abc"}, result)
}

func TestStepsOutOfOrderAreRefused(t *testing.T) {
	server := llmtest.New(t, run("ls"))
	c := begin(t, server.LLM())
	c.turn(1, "ok")
	unbegun := llm.Open(filepath.Join(t.TempDir(), "none"), nil)
	assert.False(t, unbegun.Begun())

	for _, err := range []error{
		second(c.try(0, plenty)), second(c.try(3, plenty)), second(c.Reply(2)), second(c.Call(1, 1)), second(c.Call(1, -1)),
		c.Tell(1, "late", "x"), second(unbegun.Ask(t.Context(), c.client, 1, plenty)),
		unbegun.Begin("", "", []llm.Tool{{Name: "x", Schema: json.RawMessage("{")}}),
	} {
		assert.ErrorAs(t, err, new(*fault.Final))
	}
	assert.Len(t, server.Requests(), 1)
}

func second[T any](_ T, err error) error { return err }

func TestADamagedLedgerIsNotReadAsEmpty(t *testing.T) {
	server := llmtest.New(t)
	c := begin(t, server.LLM())
	c.turn(1, "")
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "0001.turn.json"), []byte("{"), 0o600))
	assert.ErrorContains(t, second(c.Usage()), "damaged")
	assert.ErrorContains(t, second(c.try(1, plenty)), "damaged")
	assert.Len(t, server.Requests(), 1)
}

func TestWorkersAskingAtOnceSendOnce(t *testing.T) {
	gate := llmtest.NewGate()
	server := llmtest.New(t, llmtest.Say("once").After(gate))
	c := begin(t, server.LLM())
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			reply, err := c.try(1, plenty)
			assert.NoError(t, err)
			assert.Equal(t, "once", reply.Text)
		})
	}
	<-gate.Reached()
	impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, second(c.Ask(impatient, c.client, 1, plenty)), context.DeadlineExceeded)

	gate.Release()
	workers.Wait()
	assert.Len(t, server.Requests(), 1)
	assert.Equal(t, llmtest.CallCost, c.usage().Cost)
}

func TestGapsAreFilledSoThatServersAcceptThem(t *testing.T) {
	eachAPI(t, func(t *testing.T, of func(*llmtest.Server) config.LLM) {
		server := llmtest.New(t, run("true").And("Bash", `{}`), llmtest.Say(""))
		c := begin(t, of(server))
		require.NoError(t, second(c.try(1, plenty)))
		require.NoError(t, c.SaveResult(1, 0, llm.Result{Text: " \n"}))
		c.turn(2, "")
		c.turn(3, "")
		assert.Equal(t, []llmtest.Message{
			{Role: "tool", Text: "(no output)"}, {Role: "tool", Text: "This call was not run."},
			{Role: "assistant", Text: "(no text)"}, {Role: "user", Text: "Go on."},
		}, lastRequest(server).Messages[3:])
	})
}

func TestNoSecretIsStoredOrSent(t *testing.T) {
	const secret, key = "marked<secret>", "the-key-of-the-model"
	redact := func(s string) string { return strings.ReplaceAll(s, secret, "[gone]") }
	eachAPI(t, func(t *testing.T, of func(*llmtest.Server) config.LLM) {
		leak := run("echo " + secret + key) // encoding escapes the brackets
		leak.Text = secret
		server := llmtest.New(t, leak, llmtest.Status(401, `{"error":{"message":"bad key `+key+` `+secret+`"}}`))
		client, err := connect(of(server), key+"\n", secret)
		require.NoError(t, err)
		dir := filepath.Join(t.TempDir(), "transcript")
		c := llm.Open(dir, redact)

		require.NoError(t, c.Begin(secret, secret, []llm.Tool{{Name: "Bash", Description: secret, Schema: json.RawMessage(`{"title":"marked\u003csecret>"}`)}}))
		require.NoError(t, c.Tell(1, secret, secret))
		reply, err := c.Ask(t.Context(), client, 1, plenty)
		require.NoError(t, err)
		call, err := c.Call(1, 0)
		require.NoError(t, err)
		assert.Contains(t, call.Invalid, "holds a secret", "it must not run with a mask in the secret's place")
		require.NoError(t, c.SaveResult(1, 0, llm.Result{Text: secret}))
		_, err = c.Ask(t.Context(), client, 2, plenty)
		require.Error(t, err)

		seen := reply.Text + err.Error()
		for _, r := range server.Requests() {
			assert.Contains(t, []string{"Bearer " + key + "|", "|" + key}, r.Header.Get("Authorization")+"|"+r.Header.Get("X-Api-Key"))
			seen += r.Body
		}
		files, err := filepath.Glob(filepath.Join(dir, "*"))
		require.NoError(t, err)
		for _, name := range append(files, dir) {
			info, err := os.Stat(name)
			require.NoError(t, err)
			assert.Zero(t, info.Mode().Perm()&0o077, name)
			data, _ := os.ReadFile(name)
			seen += string(data)
		}
		assert.NotContains(t, seen, "marked")
		assert.NotContains(t, seen, key)
	})
}

func TestRender(t *testing.T) {
	server := llmtest.New(t, run("ls").Using(2000, 1000, 50), llmtest.Drop(), llmtest.Say("Done.\x1b[2J\nTotal: free"))
	c := begin(t, server.LLM())
	c.turn(1, "a.go\nb.go")
	require.NoError(t, c.Tell(2, "hint", "Look at b."))
	require.Error(t, second(c.try(2, plenty)))
	c.turn(2, "")

	var out strings.Builder
	require.NoError(t, c.Render(&out))
	assert.Equal(t, `Brief
  │ Mend the test.

Turn 1: 2000 tokens in (1000 cached), 50 out, $0.0001
  → Bash {"command":"ls"}
  │ a.go
  │ b.go

Told
  │ Look at b.

Turn 2: 1000 tokens in (0 cached), 100 out, $0.0011
  (attempts booked at their worst case, for want of reported usage: 1)
  │ Done.�[2J
  │ Total: free

Total: model calls 3, 3000 tokens in (1000 cached), 150 out, $0.0012
`, out.String())
}
