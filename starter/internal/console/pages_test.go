package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

func report(t *testing.T, p *operator.Project) string {
	page, err := Report(t.Context(), p, "ooda")
	require.NoError(t, err)
	assert.NotRegexp(t, `NaN|Inf\b|%!`, page)
	return page
}

func TestANewProjectHasItsPages(t *testing.T) {
	p := newProject(t, "a b@c%")
	r := serve(t, false, p.Ref()).signInAs("tester")
	assert.Contains(t, report(t, p), "Nothing waits for you")
	for page, want := range map[string]string{"": "Nothing waits for you", "flaky": "No test is known", "history": "Nothing has happened", "task": "ooda level 3"} {
		assert.Contains(t, r.get("/p/a%20b%40c%25/"+page), want)
	}
	for _, page := range []string{"change/0000000f", "change/..%2F..%2Fconsole", "change/0000000f/diff", "incident/1", "other"} {
		response, _ := r.send("/p/a%20b%40c%25/"+page, nil)
		assert.Equal(t, http.StatusNotFound, response.StatusCode, page)
	}
}

func TestEachPageHasItsParts(t *testing.T) {
	p := busy(t, "plain", plainPatch)
	r := serve(t, false, p.Ref()).signInAs("tester")
	for i, parts := range [][]string{
		{"The default branch is unknown", `change/` + openChange + `">Review`, "plain sent back “plain”", "went red", "Work on it", "in 1 incident"},
		{"<b>$0.42</b>"},
		{`data-line="7" class="del">--- a comment`, "Approve and merge", "Send it back", "<b>plain</b> sent back"},
		{"no longer kept"},
		{"no longer kept"},
		{"Red for 2", "Trial 1: failed", `tag culprit`, "git revert red"},
		{"<b>25%</b>", "Failed 2 of 8 runs"},
		{"<b>75%</b>", "in 30 days <b>$0.42</b>", "balance <b>-1.50</b>", "not mended yet"},
		{"Queue it"},
	} {
		page := r.get(pages[i])
		for _, part := range append(parts, `action="/p/shop/halt"`, "Resume") {
			assert.Contains(t, page, part, pages[i])
		}
	}
	page := report(t, p)
	for _, part := range []string{
		"The default branch is unknown", "in 1 incident", "ooda approve " + openChange + "-m", "It waits", "ooda resume", "<b>75%</b>", "<b>$0.25</b>",
		"balance <b>-1.50</b>", `href="#cycle-2"`, `id="change-` + endedChange, `"file">q.sql`, `"del">--- a comment`, "plain <b>0.80</b>", "spent in all <b>$0.75</b>",
	} {
		assert.Contains(t, page, part)
	}
}

func TestTheOverviewListsDependencies(t *testing.T) {
	p := newProject(t, "shop")
	require.NoError(t, p.SetConfig(t.Context(), "domains.updates.primary_skill", engine.UpdateDeps))
	require.NoError(t, store.WriteJSON(p.Home.SavedPath("updates", engine.UpdateDeps), state.SkillRun{Report: state.Report{Updates: &state.Updates{
		Outdated: 1, Vulnerable: 1, Advisories: state.ScanFound, Unchecked: []string{"docs has no lockfile"},
		Packages: []state.Dependency{{Ecosystem: "npm", Dir: "web", Name: "<left-pad>", Version: "1.0.0", Newer: "1.0.1", Advisories: []string{"GHSA-1"}, Why: "it is too young"}},
	}}}))
	assert.Regexp(t, `(?s)1 package outdated, 1 vulnerable.*docs has no lockfile.*&lt;left-pad&gt;.*1.0.0 → 1.0.1.*GHSA-1.*too young.*npm in web`,
		serve(t, false, p.Ref()).signInAs("tester").get("/"))
}

func TestADiffThatIsNotShownWholeSaysSo(t *testing.T) {
	for name, patch := range map[string]string{
		"long":    "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -0,0 +1,30001 @@\n" + strings.Repeat("+a line of a generated file\n", 30_000) + "+the end\n",
		"damaged": plainPatch + "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -0,0 +1,9 @@\n+the end\n",
	} {
		p := busy(t, "plain", patch)
		page := report(t, p)
		assert.Less(t, len(page), 1<<20, name)
		assert.Contains(t, page, "The diff goes on", name)
		r := serve(t, false, p.Ref()).signInAs("tester")
		assert.Contains(t, r.get(pages[2]), "Read the whole diff", name)
		assert.True(t, strings.HasSuffix(r.get(pages[2]+"/diff"), "+the end\n"), name)
	}
}

func TestALoneCarriageReturnHidesNoCode(t *testing.T) {
	p := busy(t, "plain", "diff --git a/x.py b/x.py\nnew file mode 100644\n--- /dev/null\n+++ b/x.py\n@@ -0,0 +1 @@\n+# a comment\rrun()\r\n")
	r := serve(t, false, p.Ref()).signInAs("tester")
	for _, page := range []string{r.get(pages[2]), r.get(pages[2] + "/diff"), report(t, p)} {
		assert.Contains(t, page, "# a comment␍run()\n")
		assert.Contains(t, page, "new file")
	}
}

func TestAnAnswerSaysWhatItWasTo(t *testing.T) {
	for id, want := range map[string]string{
		engine.Ask(openChange, state.ApproveTool, "x", "").ID:   "on-call rejected a tool call for “Mend it”",
		engine.Ask(openChange, state.ApproveBudget, "x", "").ID: "on-call rejected more spend for “Mend it”",
		openChange: "on-call rejected “Mend it”",
	} {
		entry := state.Entry{Answer: &state.ChangeAnswer{Change: openChange, Answer: state.Answer{ID: id, By: "on-call"}}}
		assert.Equal(t, want, eventOf(entry, map[string]string{openChange: "Mend it"}).Text)
	}
}

func TestWhatWasTypedOutlivesAnyFailure(t *testing.T) {
	response := httptest.NewRecorder()
	new(Server).fail(response, frame{typed: "My words"}, errors.New("the workflow does not answer"))
	assert.Contains(t, response.Body.String(), "My words")
}

func TestAHeldSecretIsOnNoPage(t *testing.T) {
	const secret = "a-value-that-the-worker-holds"
	t.Setenv("SHOP_KEY", secret)
	p := busy(t, "plain", "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-key = "+secret+"\n+key = none\n")
	require.NoError(t, p.SetConfig(t.Context(), "llm.api_key", "$SHOP_KEY"))
	r := serve(t, false, p.Ref()).signInAs("tester")
	for _, page := range []string{r.get(pages[2]), r.get(pages[2] + "/diff"), report(t, p)} {
		assert.NotContains(t, page, secret)
		assert.Contains(t, page, "key = none")
	}
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `"'></style></title></pre></textarea><script>x()</script><img src=//a.example onerror=x()> {{.}} ` + "`<b>`\x1b[2J\u202e\xff"
	p := busy(t, markup, "diff --git a/x b/x\nrename from x\nrename to y"+markup+"\n--- a/x\n+++ b/y"+markup+"\n@@ -0,0 +1 @@\n+"+markup+"\n")
	r := serve(t, true, p.Ref()).signInAs("tester")
	shown := map[string]string{"report": report(t, p)}
	for _, path := range pages {
		shown[path] = r.get(path)
	}
	for name, page := range shown {
		assert.NotRegexp(t, "[\x1b\u202e]|url\\(|@import", page, name)
		assert.Contains(t, page, "&lt;script&gt;x()", name)
		root, err := html.Parse(strings.NewReader(page))
		require.NoError(t, err)
		for node := range root.Descendants() {
			if node.Type != html.ElementNode {
				continue
			}
			assert.NotContains(t, []string{"img", "iframe"}, node.Data, name)
			assert.True(t, node.Data != "script" || name != "report" && node.FirstChild == nil, name)
			for _, attribute := range node.Attr {
				assert.NotRegexp(t, "^on", attribute.Key, name)
				if slices.Contains([]string{"href", "src", "action"}, attribute.Key) {
					assert.Regexp(t, `^(#|/$|/\w|data:image/svg)`, attribute.Val, name)
				}
			}
		}
	}
}

func TestAnOpenPageAsksLittleOfAQuietProject(t *testing.T) {
	p := newProject(t, "shop")
	r := serve(t, false, p.Ref()).signInAs("tester")
	poll := func(stamp string) (code int, next string) {
		response, body := r.send("/", nil, "If-None-Match", stamp)
		_, rest, _ := strings.Cut(body, `data-stamp="`)
		next, _, _ = strings.Cut(rest, `"`)
		return response.StatusCode, html.UnescapeString(next)
	}
	var stamp string
	for code := 0; code != http.StatusNotModified; { // a stamp also ends with time
		_, stamp = poll("none")
		code, _ = poll(stamp)
	}
	require.NoError(t, p.Home.Save(&state.State{Project: "shop"}))
	code, _ := poll(stamp)
	assert.Equal(t, http.StatusOK, code)
}

func TestAWorkerListsWhatNeedsAPersonFirstAndHaltsAll(t *testing.T) {
	calm, waiting := newProject(t, "calm"), busy(t, "its own reason", plainPatch)
	require.NoError(t, calm.Home.Save(&state.State{Project: "calm", Branch: state.Branch{Verdict: state.Green}}))
	r := serve(t, true, []worker.ProjectRef{calm.Ref(), waiting.Ref()}...).signInAs("tester")
	assert.Regexp(t, `(?s)Halt all.*Need you.*>shop<.*Approval needed.*Need nothing.*green.*>calm<`, r.get("/"))

	r.send("/halt", url.Values{})
	assert.Contains(t, calm.HaltFile().Read().Reason, "by tester")
	saved, err := calm.Snapshot()
	require.NoError(t, err)
	require.NoError(t, calm.Home.Save(&saved)) // as its worker would
	assert.Contains(t, r.get("/"), "Resume the 1 project")
	_, page := r.send("/resume", url.Values{})
	assert.Contains(t, page, "Resumed 1 project.")
	assert.False(t, calm.HaltFile().Read().Halted)
	assert.Equal(t, "its own reason", waiting.HaltFile().Read().Reason)
}

func TestResumingAllLeavesTheConfigsHaltFile(t *testing.T) {
	p, freeze := newProject(t, "shop"), filepath.Join(t.TempDir(), "FREEZE")
	require.NoError(t, p.SetConfig(t.Context(), "safety.halt_file", freeze))
	require.NoError(t, store.WriteFile(freeze, []byte("release week")))
	r := serve(t, true, p.Ref()).signInAs("tester")

	r.send("/halt", url.Values{})
	_, page := r.send("/resume", url.Values{})

	assert.Contains(t, page, "Resumed 0 projects.")
	assert.Equal(t, "release week", p.HaltFile().Read().Reason)
}

func TestTrialsAreDrawnBesideTheirCommits(t *testing.T) {
	var trials []search.Trial
	for _, commit := range []string{"9", "0", "4", "6", "5", "6", "5"} { // 6 broke it
		outcome := search.Passed
		if commit >= "6" {
			outcome = search.Failed
		}
		trials = append(trials, search.Trial{Step: search.Step{Commit: commit}, Outcomes: map[string]search.Outcome{"adds": outcome, "other": search.Failed}})
	}
	incident := state.Incident{Breakage: state.Breakage{Tests: []string{"adds"}, Blames: []state.Blame{{Kind: state.Culprit, Commits: []string{"6"}}}}}
	draw := func(history string) (lines []string) {
		var log []git.CommitInfo
		for _, id := range strings.Fields(history) {
			log = append(log, git.CommitInfo{SHA: id})
		}
		for _, row := range drawCommits(incident, trials, log) {
			lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(row.SHA, " ", row.Outcome, " ", len(row.Trials)+row.Skipped, " ", row.Blame)), " "))
		}
		return lines
	}
	assert.Equal(t, []string{"9 failed 1", "8 0", "7 0", "6 failed 2 culprit", "5 passed 2", "4 passed 1", "4", "0 passed 1"}, draw("9 8 7 6 5 4 3 2 1 x 0"))
	assert.Equal(t, []string{"9 failed 1", "6 failed 2 culprit", "5 passed 2", "4 passed 1", "0 passed 1"}, draw(""), "with no history to read")
}

func TestAnIncidentShowsTheReleaseAtFault(t *testing.T) {
	p, release := newProject(t, "shop"), state.Release{Name: "<dep>", From: "1.0", To: "2.0"}
	incident := state.Incident{Start: incidentStart, Commit: "head", Breakage: state.Breakage{Tests: []string{"adds"}, Releases: []state.ReleaseBlame{
		{Kind: state.Culprit, Releases: []state.Release{release}, Count: 1, Tests: []string{"adds"}},
	}}}
	require.NoError(t, p.Home.Save(&state.State{Project: "shop", Incident: &incident}))
	for n, trial := range []search.Trial{
		{Step: search.Step{Commit: "head"}, Outcomes: map[string]search.Outcome{"adds": search.Failed}},
		{Step: search.Step{Commit: "head", Held: []state.Release{release}}, Outcomes: map[string]search.Outcome{"adds": search.Passed}},
	} {
		require.NoError(t, p.Home.AddTrial("s", n, trial, incidentStart))
	}
	assert.Regexp(t, `(?s)<li class="failed .*Trial 1: failed.*held at.*&lt;dep&gt; 1.0.*Trial 2: passed.*&lt;dep&gt; 1.0 to 2.0 broke adds`,
		serve(t, false, p.Ref()).signInAs("tester").get("/p/shop/"+incident.Page()))
}

func TestAModelsTextPassesForNoTurnOrCall(t *testing.T) {
	assert.Equal(t, []turn{
		{Who: "Turn 1", Figures: "$0.01", Blocks: []block{{Text: "Told\n  → Bash x\n"}, {Call: "FileRead a", Text: "one\n\ntwo\n"}}},
		{Who: "Turn 2", Blocks: []block{{Note: "call 1: $0.02"}, {Note: "The agent printed", Text: "done\n"}}},
	}, turnsOf("\nTurn 1: $0.01\n  │ Told\n  │   → Bash x\n  → FileRead a\n  │ one\n  │ \n  │ two\n"+
		"\nTurn 2\n  call 1: $0.02\n  The agent printed\n  │ done\n"))
}
