package operator_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/sdk/v1"
	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

const (
	token   = "4711:marked-credential-Zq8"
	hostile = "Greet <img src=x onerror=f()> **bold** [link](https://evil.example) @everyone \x1b[2J"
)

// chat stands in for a webhook or for Telegram.
type chat struct {
	url   string
	mu    sync.Mutex
	texts []string
}

// newChat starts a chat that records each message, then lets answer reply.
func newChat(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, text string)) *chat {
	c := &chat{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var payload struct{ Text string }
		if json.NewDecoder(r.Body).Decode(&payload) != nil {
			return // the sender was killed
		}
		c.mu.Lock()
		c.texts = append(c.texts, payload.Text)
		c.mu.Unlock()
		if answer != nil {
			answer(w, r, payload.Text)
		}
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *chat) with(part string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.texts), func(text string) bool { return !strings.Contains(text, part) })
}

func (c *chat) await(t *testing.T, part string) string {
	t.Helper()
	e2etest.Eventually(t, "the chat is told "+part, func() bool { return len(c.with(part)) > 0 })
	return c.with(part)[0]
}

func (c *chat) asWebhook(p *e2etest.Project) {
	p.Env = append(p.Env, "HOOK="+c.url+"/"+token)
	p.Set("notifications.webhook.url", `"$HOOK"`)
}

func (c *chat) asTelegram(p *e2etest.Project) {
	p.Env = append(p.Env, "BOT="+token)
	p.Set("notifications.telegram", fmt.Sprintf(`{"enabled": true, "bot_token": "$BOT", "chat_id": 1, "base_url": %q}`, c.url))
}

func assertNoToken(t *testing.T, p *e2etest.Project, printed string) {
	assert.NotContains(t, printed, "marked-credential")
	require.NoError(t, filepath.WalkDir(p.Home().Path(), func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); err == nil && !entry.IsDir() {
			assert.False(t, strings.Contains(string(data), "marked-credential"), path)
		}
		return err
	}))
}

func TestARedBranchAndItsFixAreToldOnceThoughATargetIsDown(t *testing.T) {
	t.Parallel()
	hook := newChat(t, nil)
	down := newChat(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		http.Error(w, r.URL.Path, http.StatusBadGateway)
	})
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(llmtest.New(t, e2etest.Fix(), llmtest.Say("Mended.")))
	p.Set("sandbox.mode", `"off"`, "saturation.auto_halt", "false", "cost.daily_limit_usd", "1", "cost.warning_threshold_pct", "0.01",
		"safety.min_cycle_interval_minutes", "0.02")
	hook.asWebhook(p)
	down.asTelegram(p)
	up := p.Up()
	p.Await("the branch is seen green", func(s *state.State) bool { return s.CycleCount > 0 })
	p.Commit("Tidy the cart", gittest.Files{"cart.sh": e2etest.Broken})

	kinds := []string{"Tests are red", "Budget warning", "Recovered: "}
	for _, kind := range kinds {
		hook.await(t, kind)
	}
	p.Ooda("halt", "for lunch, and to replace", token)
	assert.Contains(t, hook.await(t, "Halted"), "for lunch")
	p.Write(gittest.Files{"config.json": `{"test_command": `})
	assert.Contains(t, hook.await(t, "Paused"), "config.json", "the targets of the last sound config are told")
	e2etest.Eventually(t, "the target that is down is tried again", func() bool { return len(down.with("Tests are red")) > 1 })
	printed := up.Stop().All()

	assert.Regexp(t, "(?s)Tidy the cart.*adds", hook.with("Tests are red")[0], "the culprit, and which test")
	assert.Len(t, hook.with(""), len(kinds)+2, "one of each")
	assertNoToken(t, p, printed)
}

func TestAMessageThatACrashCutOffIsMarkedAndATitleStaysText(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	var crashed atomic.Bool
	hook := newChat(t, func(_ http.ResponseWriter, r *http.Request, text string) {
		if strings.Contains(text, "Approval needed") && !crashed.Load() {
			<-r.Context().Done() // it has the message, and the sender dies before the answer
		}
	})
	telegram := newChat(t, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if len(telegram.with("Critical alert")) == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(site.Close)
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		if r.Turn == 1 && strings.Contains(r.Task(), "Greet") {
			return e2etest.WriteFile("AGENTS.md", hostile+"\n")
		}
		return llmtest.Say("Done.")
	}))
	p.Set("sandbox.mode", `"off"`, "saturation.auto_halt", "false", "safety.min_cycle_interval_minutes", "0.02",
		"health_endpoints", fmt.Sprintf("[%q]", site.URL))
	hook.asWebhook(p)
	telegram.asTelegram(p)
	first := p.Up()
	telegram.await(t, "Critical alert")
	printed := p.Ooda("task", hostile)
	told := hook.await(t, "Approval needed")
	first.Kill()
	crashed.Store(true)

	second := p.Up()
	p.Ooda("task", "Change nothing")
	hook.await(t, "Abandoned: Change nothing")
	p.Ooda("halt")
	hook.await(t, "Halted")
	p.Await("all is delivered", func(s *state.State) bool { return len(s.Outbox) == 0 })
	for _, kind := range []string{"Critical alert", "Approval needed", "Abandoned: Change nothing", "Halted"} {
		unmarked := func(c *chat) []string {
			return slices.DeleteFunc(c.with(kind), func(text string) bool { return strings.Contains(text, "(possibly a repeat)") })
		}
		assert.Len(t, unmarked(hook), 1, kind)
		assert.LessOrEqual(t, len(unmarked(telegram)), 1, kind)
		assert.NotEmpty(t, telegram.with(kind), kind)
	}
	assert.Len(t, hook.with("Approval needed"), 2)

	status := p.Status()
	require.Len(t, status.Approvals, 1)
	approval := status.Approvals[0]
	assert.Contains(t, told, "ooda approve "+approval.ID)
	assert.Contains(t, told, "Greet &lt;img")
	assert.NotRegexp(t, "@everyone|https://evil|\x1b", strings.Join(slices.Concat(hook.with(""), telegram.with("")), "\n"))

	page := p.Ooda("report", "-o", "-")
	assert.Contains(t, page, "Greet &lt;img src=x onerror=f()&gt; **bold**")
	assert.NotContains(t, page, "<img")

	for _, id := range []string{status.Temporal.WorkflowID, status.Temporal.WorkflowID + "/change/" + approval.Change} {
		shown := details(t, status.Temporal.Address, id)
		assert.Contains(t, shown, approval.ID)
		assert.Contains(t, shown, `Greet \<img`)
		assert.NotRegexp(t, `[^\\]<img|\*\*bold|[^\\]\[link|@everyone|https://evil|\x1b`, shown)
	}

	completed := p.Ooda("__complete", "approve", "")
	assert.Contains(t, completed, approval.ID+"\tmerge: Greet")
	printed += completed + page + p.Ooda("status") + p.Ooda("log") + p.Ooda("show", approval.ID) + first.Output() + second.Stop().All()
	assert.NotContains(t, printed, "\x1b")
	assertNoToken(t, p, printed)
}

// details asks a workflow what the Temporal UI asks it.
func details(t *testing.T, address, workflow string) string {
	c, err := client.DialContext(t.Context(), client.Options{HostPort: address})
	require.NoError(t, err)
	defer c.Close()
	var metadata sdk.WorkflowMetadata
	e2etest.Eventually(t, workflow+" answers", func() bool {
		answer, err := c.QueryWorkflow(t.Context(), workflow, "", "__temporal_workflow_metadata")
		return err == nil && answer.Get(&metadata) == nil
	})
	return metadata.GetCurrentDetails()
}
