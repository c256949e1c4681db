package loop_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestABreakPushedToAnyOriginIsSeenAndMendedThere(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	const password = "only-for-this-test"
	origin := gittest.New(t, e2etest.Shop(e2etest.Sound)).Clone("--bare")
	p := e2etest.In(t, origin.Clone())
	p.Git("remote", "set-url", "origin", origin.Serve(gittest.Password("pat", password)))
	home := gittest.At(t, t.TempDir())
	home.Write(gittest.Files{"gitconfig": "[credential]\n\thelper = \"!f() { echo username=pat; echo password=$SHOP_PASSWORD; }; f\"\n"})
	p.Env = append(p.Env, "GIT_CONFIG_GLOBAL="+home.Path("gitconfig"), "SHOP_PASSWORD="+password)
	cloned := p.Head()
	broken := origin.CommitOn("main", "Simplify the total", gittest.Files{"cart.sh": e2etest.Broken})

	assert.Contains(t, strings.Join(p.Status().Warnings, " "), "only this clone is watched")
	assert.Contains(t, p.Ooda("init", "--no-checks"), "Forge: git.")
	model := llmtest.New(t, e2etest.Bash("env; cat .git/config; git config --list; echo looked"), e2etest.Fix(), llmtest.Say("total subtracted."))
	p.Autonomous(model)
	p.Write(gittest.Files{".agent/settings.toml": "[permissions]\ndefault_mode = \"allow\"\n"})

	p.Ooda("run", "--cycles", "2")
	status := p.Status()
	assert.Equal(t, []any{state.Red, broken}, []any{status.Main.Verdict, status.Main.Commit})
	require.Len(t, status.Approvals, 1)
	assert.Contains(t, status.Approvals[0].Summary, "forge.allow_direct_push")
	assert.Equal(t, broken, origin.Branch("main"))
	assert.NotEmpty(t, origin.Branch(status.Changes[0].Branch))
	seen := model.Requests()[1].Last()
	assert.Contains(t, seen, "looked")
	assert.NotContains(t, seen, "SHOP_PASSWORD")

	p.Ooda("approve", status.Approvals[0].ID)
	assert.Equal(t, e2etest.Sound, origin.Git("show", "main:cart.sh")+"\n")
	assert.Equal(t, broken, origin.Git("rev-parse", "main^"))
	assert.Empty(t, origin.Git("branch", "--list", "auto/*"))
	p.Ooda("run")
	main := p.Status().Main
	assert.Equal(t, []any{state.Green, origin.Branch("main")}, []any{main.Verdict, main.Commit})
	assert.Equal(t, cloned, p.Git("rev-list", "--all"), "the operator's clone is left as it was")
}

func TestAChangeWaitsWhileOriginIsAnotherRepository(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	origin := gittest.New(t, e2etest.Shop(e2etest.Broken)).Clone("--bare")
	p := e2etest.In(t, origin.Clone())
	p.Autonomous(llmtest.New(t, e2etest.Fix(), llmtest.Say("total subtracted.")))
	p.Set("forge.kind", `"git"`)
	p.Write(gittest.Files{".agent/settings.toml": "[permissions]\ndefault_mode = \"allow\"\n"})
	p.Ooda("run", "--cycles", "2")
	change := func() state.Change {
		now, _, err := p.Home().Load()
		require.NoError(t, err)
		require.Len(t, now.Changes, 1)
		return now.Changes[0].Change
	}
	require.Equal(t, state.ApproveMerge, change().Approval.Kind)

	fork := origin.Clone("--bare") // which has the change's branch too
	p.Git("remote", "set-url", "origin", fork.Dir)
	p.Try("approve", change().Approval.ID)
	p.Ooda("run", "--cycles", "0")
	require.Empty(t, change().Outcome)
	assert.Contains(t, change().Wait.Why, "proposed when the forge was git (")
	assert.Equal(t, origin.Branch("main"), fork.Branch("main"))

	p.Ooda("reject", change().ID)
	assert.Equal(t, state.Done, change().Stage)
	assert.NotEmpty(t, origin.Branch(change().Branch))
}
