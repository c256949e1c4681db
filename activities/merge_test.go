package activities

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
)

// After a crash or an outage, the merge would be blamed for whatever broke meanwhile.
func TestAMergeWaitsForANewBaselineIfTheLastIsOld(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{".gitignore": "config.json\n", "notes.txt": "old\n"})
	repo.Write(gittest.Files{"notes.txt": "new\n", "config.json": fmt.Sprintf(
		`{"test_command": "true", "progressive_complexity": {"current_level": 3}, "sandbox": {"mode": %q}}`, sandbox.Probe(t.Context()).Strength.Mode())})
	p, err := NewProjectEnv("shop", repo.Dir)
	require.NoError(t, err)
	p.cache = t.TempDir()
	a := &Activities{Host: loneHost{}, Projects: map[string]*ProjectEnv{"shop": p}}

	now := time.Now()
	c := state.Change{
		ID: "0123abcd", Skill: engine.DevCycle, Branch: "ooda/notes", Stage: state.Testing, Scripted: true, Trusted: true, AutoMerge: true,
		Work: state.Version{Base: repo.Head(), Patch: "one.patch"}, MergedAt: now, // which runStep takes for the time
	}
	require.NoError(t, store.WriteFile(p.home.Change(c.ID, c.Work.Patch), []byte(repo.Git("diff")+"\n")))
	repo.Git("checkout", ".")
	engine.Tested(&c, runStep(t, a.Test, c))
	proposed := runStep(t, a.Propose, c)
	c.Forge = proposed.Forge
	engine.Pushed(&c, proposed.Head, now)

	c.ProbedAt = now.Add(-2 * time.Minute)
	assert.Empty(t, runStep(t, a.Merge, c).Commit)
	assert.Equal(t, c.Work.Base, repo.Head())

	c.ProbedAt = now
	merged := runStep(t, a.Merge, c)
	assert.Equal(t, repo.Head(), merged.Commit, "%+v", merged.Move)
}
