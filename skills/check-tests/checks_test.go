package checktests_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
)

const lint = "! grep -H TODO *.txt"

func withLint(c *config.Config) { c.CheckCommands = []string{"true", lint} }

func TestACommitThatBreaksOnlyACheckIsBlamed(t *testing.T) {
	p := green(t, suite(90), withLint)
	p.Project.Config.OnRed, p.Project.Config.ProgressiveComplexity.CurrentLevel = config.OnRedRevert, config.Autonomous
	p.innocent(1)
	culprit := p.repo.Commit("Leave a note", gittest.Files{"a.txt": "TODO: more\n"})
	p.innocent(1)
	r := p.cycle()
	assert.Equal(t, []string{"culprit " + culprit}, blamed(t, r))
	assert.Equal(t, []string{"check: " + lint}, r.Breakage.Tests)
	assert.Equal(t, "a.txt:TODO: more", r.Breakage.Assertion)
	assert.Equal(t, "8 passed, 0 failed, 0 skipped, 90.0% covered; 1 check failed", r.Summary)
	require.Len(t, r.Findings, 2)
	assert.Equal(t, "Fix the failing check: "+lint, r.Findings[0].Title)
	assert.Equal(t, culprit, r.Findings[1].Reverts)

	p.repo.Git("revert", "--no-edit", culprit)
	r = p.cycle()
	assert.Equal(t, state.Green, r.Verdict)
	assert.Empty(t, r.Alerts)
}

func TestACheckAndATestHaveTheirOwnCulprits(t *testing.T) {
	p := green(t, "true", withLint)
	first := p.repo.Commit("Leave a note", gittest.Files{"a.txt": "TODO\n"})
	second := p.breaks("false")
	assert.ElementsMatch(t, []string{"culprit " + first, "culprit " + second}, blamed(t, p.cycle()))
}

func TestANewCheckThatCannotRunBlamesNobody(t *testing.T) {
	p := green(t, suite(90))
	p.Project.Config.CheckCommands = []string{"no-such-linter ."}
	r := p.cycle()
	assert.Equal(t, state.Unknown, r.Verdict)
	assert.Contains(t, r.Cause, "check_commands")
	assert.Empty(t, r.Findings)
}
