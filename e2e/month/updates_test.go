package month_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/deps/depstest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
)

// TestLibraryWithUpdates has the real go and osv-scanner, on a registry in a folder. Each day costs seconds, so it lives only four.
func TestLibraryWithUpdates(t *testing.T) {
	if !long {
		t.Skip("slow: set OODA_TEST_LONG=1")
	}
	if sandbox.Probe(t.Context()).Strength < sandbox.LandlockOnly {
		t.Skip("by default a new version's code does not run with this host's sandbox")
	}
	depstest.NeedScanner(t)
	t.Parallel()
	registry := depstest.New(t)
	// The cart runs the shell code in a module's comment, so that nothing has to be compiled.
	publish := func(name, version string, at time.Time, code string) {
		registry.Publish("example.com/"+name, version, at, "package "+name+"\n\n// "+code)
	}
	for _, name := range []string{"money", "sums", "tax"} {
		publish(name, "v1.0.0", depstest.LongAgo, e2etest.Sound)
	}
	files := e2etest.Shop(`eval "$(sed -n 's|^// ||p' "$(go list -m -f '{{.Dir}}' example.com/sums)/source.go")"` + "\n")
	files["go.mod"] = "module shop\n\ngo 1.21\n"
	files["shop.go"] = "package shop\n\nimport (\n\t_ \"example.com/money\"\n\t_ \"example.com/sums\"\n\t_ \"example.com/tax\"\n)\n"
	w := newWorld(t, gittest.Files(registry.Tidy(files)), "cart.sh", "sh test.sh", 20*time.Second)
	env, err := json.Marshal(registry.Env())
	require.NoError(t, err)
	w.repo.Set("setup_command", `"go mod download"`, "sandbox.env", string(env), "sandbox.read_paths", fmt.Sprintf("[%q]", registry.Dir),
		"updates.offline_database", fmt.Sprintf("%q", registry.Dir),
		"domains.update-deps", `{"primary_skill": "update-deps", "weight": 0.4, "min_interval_hours": 24}`, // as `ooda skill enable` writes
		"safety.skill_allowlist", `["check-tests", "dev-cycle", "update-deps"]`)
	w.start(w.repo.Dir, w.suite, &w.cuts)
	w.stayQuiet(2 * time.Hour)

	released := w.now().Add(-36 * time.Hour)
	publish("money", "v1.0.1", released, e2etest.Sound)
	publish("sums", "v1.1.0", released, e2etest.Broken)
	publish("tax", "v1.1.0", released, e2etest.Sound)
	w.stayQuiet(36 * time.Hour) // they are seen, and too young

	w.perform(scene{name: "three updates, of which one breaks a test", play: func(w *world) {
		w.until("the group is merged", func(s *state.State) bool { return s.Totals.Merged == 1 })
		assert.Empty(t, w.model.Requests(), "it takes no model")
		w.until("the author has given up on the guilty one", func(s *state.State) bool {
			return slices.ContainsFunc(s.Actions, func(a state.Action) bool { return a.Update == state.UpdateFailing && !a.EndedAt.IsZero() })
		})
	}})
	var titles []string
	for _, m := range w.heard() {
		titles = append(titles, m.title)
	}
	assert.Equal(t, []string{"Proposed: Update 2 dependencies", "Merged: Update 2 dependencies", "Abandoned: Update example.com/sums to v1.1.0"}, titles)

	w.pushNotes()
	w.stayQuiet(36 * time.Hour) // it is not tried again
	assert.Contains(t, w.repo.Read("go.mod"), "money v1.0.1\n\texample.com/sums v1.0.0\n\texample.com/tax v1.1.0\n")
	assert.Equal(t, state.Green, w.state().Branch.Verdict)
	assert.Equal(t, 1, w.state().Totals.Proposed)
	for _, d := range w.cuts.log {
		assert.Contains(t, []state.Result{state.Succeeded, state.Skipped}, d.Result, "cycle %d: %s", d.Cycle, d.Reason)
	}
}
