package loop_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestNothingIsSpentUntilCommitsCanBeSigned(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	key := p.SignWithSSH()
	p.Autonomous(llmtest.New(t, e2etest.Fix(), llmtest.Say("total subtracted.")))
	p.Set("safety.first_cycle_observe_only", "false", "safety.enable_auto_merge", "false")
	p.Git("config", "user.signingkey", key+"-lost")
	assert.Regexp(t, `commits: no change can be made: commit.gpgsign is set, and git cannot sign`, p.Try("doctor").All())
	p.Ooda("run")
	assert.Contains(t, p.Ooda("status"), "commit.gpgsign")
	require.Zero(t, p.Status().Totals.Spent)

	p.Git("config", "user.signingkey", key)
	p.Ooda("run")
	status := p.Status()
	require.Len(t, status.Approvals, 1)
	assert.Equal(t, "ooda G", p.Git("log", "-1", "--format=%an %G?", "--branches=auto/*"))
	p.Ooda("approve", status.Approvals[0].ID)
	assert.Regexp(t, `^ooda, Pat, G, Approved-by: \S`, p.Git("log", "-1", "--format=%an, %cn, %G?, %(trailers)"))
}

func TestAProjectOutlastsARewrittenRootCommit(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(nil)
	p.Ooda("run")
	p.Git("commit", "--amend", "--message=Start again")
	assert.Regexp(t, `root commit \w+ was rewritten`, p.Try("doctor").All())
	p.Ooda("run")
	assert.Equal(t, p.Head(), p.Status().Main.Commit)
}
