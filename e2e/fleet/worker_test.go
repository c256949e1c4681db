package fleet_test

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

const apiKey = "key-of-the-test-cluster"

func TestAWorkerServesAFleetOverTLS(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	waiting, broken := waitingShop(t, "waiting"), shop(t, "mended", nil)
	server := serve(t, waiting, "server", "--port", "0", "--ui-port", "0")
	assert.True(t, server.healthy())
	secure := behindTLS(t, server.serving.Temporal)
	waiting.Env, broken.Env = append(waiting.Env, secure...), append(broken.Env, secure...)
	sound := broken.Read("config.json")
	write(t, filepath.Join(broken.Dir, "config.json"), `{"test_command": "sh test.sh", "safety": {"max_open_prs": "many"}}`)

	worker := serve(t, waiting, "worker", waiting.Dir, broken.Dir)
	assert.True(t, worker.healthy())
	assert.True(t, strings.HasPrefix(worker.serving.Metrics, "127.0.0.1:"))
	assert.Contains(t, worker.logged("A project is not served")[0].Error, "max_open_prs")
	code, why := worker.get("/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, code)
	assert.Contains(t, why, "max_open_prs")
	_, metrics := worker.get("/metrics")
	assert.Contains(t, metrics, "temporal_request_total{")
	for _, line := range []string{"ooda_folders_unserved 1", `ooda_changes_waiting{project="waiting"} 1`, `ooda_cycles_total{project="waiting"} 1`} {
		assert.Contains(t, metrics, line+"\n")
	}

	write(t, filepath.Join(broken.Dir, "config.json"), sound)
	broken.Await("it is served once mended", func(s *state.State) bool { return s.CycleCount == 1 && s.Project == "mended" })
	e2etest.Eventually(t, "both answer", func() bool {
		all := statusAll(t, waiting)
		return all["mended"].Status != nil && all["waiting"].Status != nil
	})
	approval := waiting.Status().Approvals[0].ID
	assert.Contains(t, outside(t, waiting, "status", "--all").Wait().Stdout, "approve "+approval)
	assert.Contains(t, waiting.Ooda("task", "One for a worker that is up"), "queued")

	link := strings.TrimSpace(broken.Ooda("console"))
	jar, _ := cookiejar.New(nil)
	browser, read := &http.Client{Jar: jar}, func(response *http.Response, err error) string {
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		page, _ := io.ReadAll(response.Body)
		return string(page)
	}
	assert.Regexp(t, `(?s)Need you.*>waiting</a>.*Approval needed`, read(browser.Get(link)), "a link from any project opens the worker's console")
	assert.Contains(t, read(browser.PostForm(waiting.Status().Console.URL+"/p/waiting/task", url.Values{"text": {"One from the console"}})), "Queued as")

	stopped := worker.Stop()
	assert.NotContains(t, stopped.All(), "token=")
	assert.Zero(t, stopped.Code)
	assert.NotEmpty(t, worker.logged("Step ends"))
	assert.NotContains(t, stopped.All(), apiKey)
	for line := range strings.Lines(stopped.All()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}

	assert.Equal(t, member{Project: "waiting", Queue: "ooda", Error: "no worker answers"}, statusAll(t, waiting)["waiting"])
	mistyped, kept := waiting.Start("approve", "no-such-id"), waiting.Start("approve", approval)
	assert.Equal(t, 1, mistyped.Wait().Code)
	assert.Equal(t, 4, kept.Wait().Code)
	assert.Contains(t, kept.Output(), "no worker is up")

	snapshot := waiting.Home().SnapshotPath()
	write(t, snapshot, `{"cut off`)
	serve(t, waiting, "worker", waiting.Dir)
	waiting.Await("the kept answer takes effect", func(s *state.State) bool { return s.Totals.Merged == 1 })
	copies, _ := filepath.Glob(snapshot + ".damaged-*")
	require.Len(t, copies, 1)
	assert.Contains(t, waiting.Ooda("status"), filepath.Base(copies[0]))

	waiting.Env = append(waiting.Env, "TEMPORAL_API_KEY=another")
	assert.Equal(t, 1, outside(t, waiting, "status", "--all").Wait().Code)
}

// behindTLS puts a Temporal behind TLS and an API key, and returns the variables that reach it.
func behindTLS(t *testing.T, address string) []string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			http.Error(w, "wrong key", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	t.Cleanup(front.Close)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	write(t, authority, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	return []string{"TEMPORAL_ADDRESS=" + front.Listener.Addr().String(), "TEMPORAL_API_KEY=" + apiKey, "TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + authority}
}

// shop is a project that runs one cycle, and then none for hours.
func shop(t *testing.T, name string, model *llmtest.Server) *e2etest.Project {
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(model)
	p.Set("project.name", strconv.Quote(name), "safety.first_cycle_observe_only", "false", "safety.min_cycle_interval_minutes", "600",
		"sandbox.mode", `"off"`) // so that these tests run on any host
	return p
}

// waitingShop has run on its embedded server, up to a change that waits for approval.
func waitingShop(t *testing.T, name string) *e2etest.Project {
	p := shop(t, name, llmtest.New(t, e2etest.WriteFile("AGENTS.md", "Be brief.\n"), llmtest.Say("Done.")))
	p.Ooda("task", "Write AGENTS.md")
	p.Ooda("run")
	p.Await("it asks", asking)
	return p
}

func asking(s *state.State) bool {
	return slices.ContainsFunc(s.OpenChanges(), (*state.TrackedChange).Asking)
}

type member struct {
	Project, Queue, Error string
	Status                *state.Status
}

// statusAll is `status --all --json` by project. It is empty while Temporal does not answer.
func statusAll(t *testing.T, p *e2etest.Project) map[string]member {
	var report struct{ Projects []member }
	_ = json.Unmarshal([]byte(outside(t, p, "status", "--all", "--json").Wait().Stdout), &report)
	byName := map[string]member{}
	for _, m := range report.Projects {
		byName[m.Project] = m
	}
	return byName
}

func write(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}
