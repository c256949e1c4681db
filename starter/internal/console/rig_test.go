package console

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

// rig is a console with no Temporal, and a browser's cookies.
type rig struct {
	*Server
	t      testing.TB
	client *http.Client
}

func serve(t testing.TB, fleet bool, projects ...worker.ProjectRef) *rig {
	options := Options{
		PublicURLs: []string{"https://ooda.example.com"}, Dir: store.ConsoleDir(t.TempDir()),
		Projects: func() []worker.ProjectRef { return projects }, Log: slog.New(slog.DiscardHandler),
	}
	if fleet {
		options.Troubles = func() []string { return nil }
	}
	server, err := Serve(options)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	jar, _ := cookiejar.New(nil)
	return &rig{server, t, &http.Client{Jar: jar}}
}

func (r *rig) signInAs(name string) *rig {
	link, err := r.Info.Dir.Link(name)
	require.NoError(r.t, err)
	r.get(SignInURL("", link))
	return r
}

// send posts the form, if there is one. headers are pairs of a name and a value.
func (r *rig) send(path string, form url.Values, headers ...string) (*http.Response, string) {
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, r.Info.URL+path, strings.NewReader(form.Encode()))
	require.NoError(r.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := r.client.Do(request)
	require.NoError(r.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	return response, string(body)
}

func (r *rig) get(path string) string {
	r.t.Helper()
	response, body := r.send(path, nil)
	require.Equal(r.t, http.StatusOK, response.StatusCode, "%s: %s", path, body)
	assert.NotRegexp(r.t, `NaN|Inf\b|%!|ZgotmplZ.*style`, body)
	return body
}

func newProject(t testing.TB, name string) *operator.Project {
	p, err := operator.Open(gittest.New(t, gittest.Files{"README.md": ""}).Dir)
	require.NoError(t, err)
	require.NoError(t, store.SetConfig(p.Dir, "project.name", name))
	p.Reload()
	return p
}

const (
	openChange  = "0000000a"
	endedChange = "0000000b"
	plainPatch  = "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -7 +7 @@\n--- a comment\n+select 1\n"
)

var incidentStart = time.Now().Add(-2 * time.Hour)

// busy is a project with something in every list, and text in every place that takes text.
func busy(t testing.TB, text, patch string) *operator.Project {
	p := newProject(t, "shop")
	action := state.Action{ID: "a1", Title: text, Task: text, Domain: text, Status: state.Pending, Origin: state.Origin{Held: true, MendsTests: true}}
	require.NoError(t, store.WriteFile(p.Home.Change(openChange, "p"), []byte(patch)))
	require.NoError(t, store.WriteJSON(p.Home.Change(openChange, "m"), map[string]string{"subject": text, "body": text}))
	require.NoError(t, store.WriteJSON(p.Home.RecordPath(endedChange), state.Change{
		ID: endedChange, Stage: state.Done, Outcome: state.Merged, Action: action, Reason: text, Work: state.Version{Patch: "pruned"},
	}))
	require.NoError(t, p.WriteHalt(t.Context(), text))
	require.NoError(t, p.Home.Save(&state.State{
		Project: "shop", Halt: state.Halt{File: true, Reason: text}, Actions: []state.Action{action},
		Domains: map[string]state.Domain{text: {Confidence: 80, Runs: 1}},
		Flaky:   []state.Flake{{Name: text, Runs: 8, Failures: 2, LastFailed: time.Now()}},
		Incident: &state.Incident{Start: incidentStart, Commit: "red", Breakage: state.Breakage{
			Tests: []string{text}, Assertion: text, Blames: []state.Blame{{Kind: state.Culprit, Commits: []string{"red"}, Subject: text, Author: text, Why: text}},
		}},
		Totals: state.Totals{Merged: 3, Rejected: 1, Spent: units.USD(0.75)},
		Alerts: []state.ActiveAlert{{Domain: text, Alert: state.Alert{Severity: state.Severity(text), Detail: text}}},
		Changes: []state.TrackedChange{{Change: state.Change{
			ID: openChange, Action: action, URL: "javascript:alert(1)", Reasons: []string{text}, Work: state.Version{Patch: "p", Message: "m"},
			StartedAt: time.Now(), Approval: state.Approval{ID: openChange + "-m", Kind: state.ApproveMerge, Summary: text, Change: openChange},
		}}},
		Log: []state.Decision{{Cycle: 1, Result: state.Idle}, {
			Cycle: 2, Result: state.Succeeded, Did: []string{text}, Runs: []state.Run{{Summary: text}},
			Choice: state.Choice{Domain: text, Why: text, Scores: []state.Score{{Domain: text, Total: -1.5, Balance: -1.5, Gate: text}}},
		}},
		Journal: []state.Entry{
			{Key: "answer:1", At: time.Now(), Answer: &state.ChangeAnswer{Change: openChange, Answer: state.Answer{By: text, Reason: text, Revision: 1}}},
			{Key: "spend:1", At: time.Now(), Spend: &state.Spend{Amount: units.USD(0.42)}},
			state.ChangeStatus{ID: "0000000c", Title: text, Status: "merged"}.Entry(time.Now()),
		},
	}))
	trial := search.Trial{Search: "s", Step: search.Step{Commit: "red", Why: text}, Outcomes: map[string]search.Outcome{text: search.Failed}}
	require.NoError(t, p.Home.AddTrial("s", 0, trial, incidentStart))
	return p
}

// pages are all of a busy project's.
var pages = []string{
	"/", "/p/shop/", "/p/shop/change/" + openChange, "/p/shop/change/" + endedChange, "/p/shop/change/0000000c",
	"/p/shop/" + (&state.Incident{Start: incidentStart}).Page(), "/p/shop/flaky", "/p/shop/history", "/p/shop/task",
}
