package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/report"
	"github.com/ooda/ooda/internal/store"
)

func render(t *testing.T, folder store.Home, s *state.State) string {
	var page strings.Builder
	now := time.Now()
	require.NoError(t, report.Write(&page, report.Input{
		Status: engine.StatusOf(s, now), Needs: engine.Needs(s, now), Digest: digest.Of(nil, engine.MainOf(s), s.Incident, now.Add(-time.Hour), now),
		Obstacles: map[string]string{"a1": "it waits for `ooda approve a1`"}, Command: "ooda", Decisions: s.Log, Changes: report.Changes(folder, s, strings.Clone), Now: now,
	}))
	assert.NotRegexp(t, `NaN|Inf\b|%!`, page.String())
	return page.String()
}

// busy is a project with something in every list, and text in every place that takes text.
func busy(t *testing.T, text, patch string) (store.Home, *state.State) {
	folder := store.Home(t.TempDir())
	action := state.Action{ID: "a1", Title: text, Domain: text, Status: state.Pending, Origin: state.Origin{Held: true}}
	require.NoError(t, store.WriteFile(folder.Change("c1", "p"), []byte(patch)))
	require.NoError(t, store.WriteJSON(folder.RecordPath("c0"), state.Change{
		ID: "c0", Stage: state.Done, Outcome: state.Merged, Action: action, Reason: text, Work: state.Version{Patch: "pruned"},
	}))
	return folder, &state.State{
		Project: text, Problem: text, Halt: state.Halt{File: true, Reason: text}, Actions: []state.Action{action},
		Domains:  map[string]state.Domain{text: {Confidence: 80, Runs: 1}},
		Incident: &state.Incident{Start: time.Now().Add(-2 * time.Hour), Breakage: state.Breakage{Tests: []string{text}}},
		Totals:   state.Totals{Merged: 3, Rejected: 1, Spent: units.USD(0.75)},
		Alerts:   []state.ActiveAlert{{Domain: text, Alert: state.Alert{Severity: state.Severity(text), Detail: text}}},
		Changes: []state.TrackedChange{{Change: state.Change{
			ID: "c1", Action: action, URL: "javascript:alert(1)", Reasons: []string{text}, Work: state.Version{Patch: "p"},
			Approval: state.Approval{ID: "c1-m", Kind: state.ApproveMerge, Summary: text, Change: "c1"},
		}}},
		Log: []state.Decision{{Cycle: 1, Result: state.Idle}, {
			Cycle: 2, Result: state.Succeeded, Did: []string{text}, Runs: []state.Run{{Summary: text}},
			Choice: state.Choice{Domain: text, Why: text, Scores: []state.Score{{Domain: text, Total: -1.5, Balance: -1.5, Gate: text}}},
		}},
	}
}

func TestANewProjectHasAReport(t *testing.T) {
	assert.Contains(t, render(t, store.Home(t.TempDir()), &state.State{}), "Nothing waits for you")
}

func TestTheReportHasEveryPart(t *testing.T) {
	folder, s := busy(t, "plain", "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- a comment\n+select 1\n")
	page := render(t, folder, s)
	for _, part := range []string{
		"The default branch is unknown", "in 1 incident", "plain failed, and that is not mended yet",
		"ooda approve c1-m", "ooda approve a1", "ooda resume", "<b>75%</b>", "<b>$0.25</b>", "balance <b>-1.50</b>",
		`href="#cycle-2"`, `id="change-c0"`, `"file">q.sql`, `"del">--- a comment`, "plain <b>0.80</b>", "spent in all <b>$0.75</b>",
	} {
		assert.Contains(t, page, part)
	}
}

func TestALongDiffIsCut(t *testing.T) {
	folder, s := busy(t, "plain", "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -0,0 +1,100000 @@\n"+strings.Repeat("+a line of a generated file\n", 100_000))
	page := render(t, folder, s)
	assert.Less(t, len(page), 1<<20)
	assert.Contains(t, page, "ooda show c1")
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = `"'></style></title></pre><script>x()</script><img src=//a.example onerror=x()> {{.}}` + "\x1b[2J\u202e\xff"
	folder, s := busy(t, hostile, "diff --git a/x b/x\nrename from x\nrename to y"+hostile+"\n--- a/x\n+++ b/y"+hostile+"\n@@ -0,0 +1 @@\n+"+hostile+"\n")
	page := render(t, folder, s)
	assert.NotRegexp(t, "[\x1b\u202e]|url\\(|@import", page)
	assert.Contains(t, page, "&lt;script&gt;x()")
	root, err := html.Parse(strings.NewReader(page))
	require.NoError(t, err)
	for node := range root.Descendants() {
		if node.Type == html.ElementNode {
			assert.NotContains(t, []string{"script", "img", "link", "iframe"}, node.Data)
		}
		for _, attribute := range node.Attr {
			assert.NotRegexp(t, "^(on|src)", attribute.Key)
			assert.True(t, attribute.Key != "href" || strings.HasPrefix(attribute.Val, "#"), attribute.Val)
		}
	}
}
