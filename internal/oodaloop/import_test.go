package oodaloop_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/oodaloop"
	"github.com/ooda/ooda/internal/store"
)

type files = map[string]string

var now = time.Date(2026, 5, 2, 12, 0, 0, 0, time.UTC)

// project writes files into the agent/state of a new folder.
func project(t *testing.T, content files) string {
	dir := t.TempDir()
	for name, text := range content {
		require.NoError(t, store.WriteFile(store.HomeOf(dir).Path(name), []byte(text)))
	}
	return dir
}

func try(dir string) (*oodaloop.Import, error) {
	return oodaloop.Read(dir, engine.PolicyOf(config.Default(), 0), now)
}

func read(t *testing.T, content files) *oodaloop.Import {
	im, err := try(project(t, content))
	require.NoError(t, err)
	return im
}

func tree(t *testing.T, dir string) files {
	all := files{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		all[name] = string(data)
		return err
	}))
	return all
}

var whole = files{
	"evolve/state.json": "\ufeff" + `{"cycle_count": 41, "last_cycle": "2026-05-02T09:30:00+02:00", "consecutive_observe_only_cycles": 2, "decision_log": [
		{"cycle": 40, "timestamp": "2026-05-01 08:00:00", "domain": "billing", "skill": "/audit", "scores": {"billing": 4, "backlog": 1},
		 "result": "failure", "stop_reason": "no disk", "prs_created": [{"number": 7, "title": "Round"}]},
		{"cycle": 41, "selected_domain": "backlog", "selected_skill": "/plan-backlog", "score": 6.5, "result": "observe_only", "pr_number": null}]}`,
	"evolve/confidence.json":   `{"domains": {"__doc__": "x", "billing": {"score": 0.35}, "backlog": {"score": 7}, "fresh": {}}}`,
	"evolve/action_queue.json": `{"pending": [{"id": 9, "title": "Split the invoice", "source_domain": "backlog", "rice_score": "42", "related_files": ["bill.go"]}]}`,
	"evolve/metrics.json":      `{"counters": {"total_prs_merged": 3, "total_prs_rejected": 1, "domain_executions": {"billing": 30}}, "cost": {"total_estimated_usd": 9}}`,
	"evolve/cost_ledger.json":  `{"date": "2026-05-02", "total_estimated_usd": 1.25, "entries": [{"cycle_id": 41, "estimated_usd": 0.25}]}`,
	"evolve/memos.json": `{"score_adjustments": {"billing": 2}, "memos": [{"cycle": 3, "memo": "old shape"}], "interventions": [
		{"domain": "backlog", "delta": -1, "created_at_cycle": 40, "expires_after_cycles": 3}, {"domain": "backlog", "delta": 5, "created_at_cycle": 2}]}`,
	"evolve/cascades.json": `{"cascades": [{"status": "resolved", "affected_domains": ["billing"]},
		{"event_type": "rename", "source_domain": "billing", "affected_domains": ["backlog", "billing"], "bonus_applied_to": ["billing"]}]}`,
	"evolve/goals.json":  `{}`,
	"test_coverage.json": `{"last_run": "2026-04-30", "run_count": 8}`,
	"billing/lens.json":  `{"focus_items": ["refunds"], "learned_thresholds": [{"item": "lag", "value": 30, "confidence": 0.8}], "evidence": []}`,
}

func TestEverythingIsTakenOver(t *testing.T) {
	im := read(t, whole)
	s := im.State
	assert.Equal(t, 41, s.CycleCount)
	assert.Equal(t, 2, s.Quiet)
	assert.Equal(t, time.Date(2026, 5, 2, 7, 30, 0, 0, time.UTC), s.LastCycle)
	assert.Equal(t, map[string]units.Confidence{"billing": 35, "backlog": 100, "test_coverage": 70}, s.Confidences())
	assert.Equal(t, []int{30, 8}, []int{s.Domains["billing"].Runs, s.Domains["test_coverage"].Runs})
	assert.Equal(t, units.USD(1.25), s.Ledger.Spent(now))
	assert.Equal(t, state.Totals{Merged: 3, Rejected: 1, Spent: units.USD(9)}, s.Totals)
	assert.Equal(t, []state.Cascade{{Source: "billing", Event: "rename", Pending: []string{"backlog"}, Depth: 1}}, s.Cascades)
	require.Len(t, s.Memos, 3, "the spent intervention is gone")
	assert.Equal(t, []int{0, 42, 43}, []int{s.Memos[0].Until, s.Memos[1].Until, s.Memos[2].Until})
	require.Len(t, im.Decisions, 2)
	old := im.Decisions[0]
	assert.Equal(t, []any{"billing", "audit", state.Errored, "no disk", units.USD(8.75)}, []any{old.Domain, old.Skill, old.Result, old.Reason, old.TotalSpent})
	assert.Equal(t, []string{"pull request 7: created, Round"}, old.Did)
	assert.Equal(t, []state.LensItem{{Item: "refunds", Confidence: 30}}, im.Lenses[0].Focus)
	assert.Equal(t, []string{"evolve/goals.json"}, im.Unused)
}

func TestAnyOfTheThreeFoldersWillDo(t *testing.T) {
	dir := project(t, whole)
	for _, below := range []string{".", "agent/state", "agent/state/evolve"} {
		im, err := try(filepath.Join(dir, below))
		require.NoError(t, err)
		assert.Len(t, im.Lenses, 1, below)
	}
}

func TestSparseFolders(t *testing.T) {
	im := read(t, files{
		"evolve/metrics.json":     `{"counters": {"total_cycles": 6}}`,
		"evolve/confidence.json":  `{"schema_version": "1.0", "backlog": 0, "../up": 0.5, "evolve": 0.5}`,
		"evolve/cost_ledger.json": `{"date": "2026-05-01", "total_estimated_usd": 4}`,
	})
	assert.Equal(t, 6, im.State.CycleCount)
	assert.Equal(t, map[string]units.Confidence{"backlog": 10}, im.State.Confidences())
	assert.Len(t, im.Notes, 2, "names that cannot be folders")
	assert.Zero(t, im.State.Ledger.Spent(now), "yesterday's spend")

	im = read(t, files{"evolve/state.json": `{"last_cycle": "2099-01-01T00:00:00Z"}`, "evolve/outcomes.json": `{"entries": [{"cycle_id": 3}]}`})
	assert.Equal(t, now, im.State.LastCycle)
	assert.Equal(t, 3, im.State.CycleCount)
}

func TestOnlyAStatedApprovalCounts(t *testing.T) {
	for queue, approved := range map[string]bool{
		`[{"title": "t", "status": "approved"}]`:                                          true,
		`{"actions": [{"title": "t", "status": "pending", "approved_at": "2026-01-01"}]}`: true,
		`[{}]`:             false,
		`[{"title": "t"}]`: false,
		`[{"title": "t", "status": "pending", "approved_at": null}]`:             false,
		`[{"title": "t", "approved_at": "2026-01-01"}]`:                          false,
		`[{"title": "t", "status": "deferred", "approved_at": "2026-01-01"}]`:    false,
		`[{"status": "approved"}]`:                                               false,
		`[{"title": "t", "status": "approved", "pr_number": 4}]`:                 false,
		`[{"title": "t", "status": "approved", "deferred_until": "2027-01-01"}]`: false,
		`{"in_progress": [{"title": "t", "status": "approved"}]}`:                false,
	} {
		s := read(t, files{"evolve/action_queue.json": queue}).State
		require.Len(t, s.Actions, 1, queue)
		s.Policy.Level = config.Autonomous
		assert.Equal(t, state.Pending, s.Actions[0].Status, queue)
		assert.Equal(t, approved, engine.WhyBlocked(&s, s.Actions[0]) == "", queue)
	}
}

func TestALongQueueKeepsWhatMatters(t *testing.T) {
	queue := strings.Repeat(`{"title": "filler", "rice_score": 5},`, 30) + `{"title": "wanted", "status": "approved"}`
	im := read(t, files{"evolve/action_queue.json": fmt.Sprintf(`{"pending": [%s], "completed": [{"title": "old"}]}`, queue)})
	require.Len(t, im.State.Actions, 21)
	assert.Equal(t, "wanted", im.State.Actions[0].Title)
	assert.Equal(t, state.Completed, im.State.Actions[20].Status)
	assert.Len(t, im.Notes, 1)
}

func TestAFileWithinTheStatedLimitIsRead(t *testing.T) {
	im := read(t, files{"evolve/state.json": `{"cycle_count": 4}` + strings.Repeat(" ", 2<<20)})
	assert.Equal(t, 4, im.State.CycleCount)
}

func TestBadFilesAreNamed(t *testing.T) {
	for want, content := range map[string]files{
		"holds no state":             {"notes.txt": ""},
		"ooda's own state":           {"evolve/state.json": `{"format_version": 1}`},
		"memos.json: unexpected end": {"evolve/state.json": `{}`, "evolve/memos.json": `{"history": [`},
		"state.json: cycle_count":    {"evolve/state.json": `{"cycle_count": 1e99}`},
		"state.json: last_cycle":     {"evolve/state.json": `{"last_cycle": "soon"}`},
		"its content cannot be":      {"evolve/confidence.json": `[]`},
		"at most 8 MiB":              {"evolve/state.json": strings.Repeat(" ", 9<<20)},
	} {
		_, err := try(project(t, content))
		assert.ErrorContains(t, err, want)
	}
}

func TestInstallingInPlaceKeepsACopy(t *testing.T) {
	dir := project(t, whole)
	folder := store.HomeOf(dir)
	im, err := try(dir)
	require.NoError(t, err)
	assert.False(t, im.Occupied(folder))
	assert.True(t, im.Occupied(store.HomeOf(project(t, whole))))
	kept, err := im.Install(folder)
	require.NoError(t, err)

	log, err := folder.Decisions(10)
	require.NoError(t, err)
	assert.Len(t, log, 2)
	require.NoError(t, folder.Prune(nil, config.Retention{}, now.AddDate(50, 0, 0)))
	copied := tree(t, kept)
	copied["evolve/goals.json"] = tree(t, folder.Path())["evolve/goals.json"]
	assert.Equal(t, whole, copied)

	s, _, err := folder.Load()
	require.NoError(t, err)
	assert.Equal(t, 30.0, folder.Lens("billing").Thresholds[0].Value)
	assert.Contains(t, engine.Evidence(folder.Saved("backlog", s.Actions[0].Skill), s.Actions[0]), "bill.go")

	for _, event := range []state.Event{
		{Began: true}, {Oriented: &state.Oriented{Domains: []string{"backlog"}, Configured: []string{"backlog"}}},
		{Reported: &state.Reported{Domain: "backlog", Skill: "plan-backlog"}}, {Ended: &state.Decision{Result: state.Succeeded}},
	} {
		event.At = now
		engine.Apply(&s, event)
	}
	assert.Equal(t, 42, s.CycleCount)
	assert.Equal(t, units.Confidence(35), s.Domains["billing"].Confidence, "although the config does not name it")
	assert.Equal(t, state.Pending, s.Actions[0].Status, "although the report does not name it")
}

func TestAFailedInstallChangesNothing(t *testing.T) {
	dir := project(t, whole)
	folder := store.HomeOf(dir)
	require.NoError(t, store.WriteFile(folder.Path("journal"), []byte("a file in a folder's place")))
	before := tree(t, dir)
	im, err := try(dir)
	require.NoError(t, err)
	_, err = im.Install(folder)
	require.ErrorContains(t, err, "nothing was imported")
	assert.Equal(t, before, tree(t, dir))
}
