package skills_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestSkillNewListAndEnable(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, gittest.Files{"a.txt": "<<<<<<< ours\n"})
	p.Ooda("skill", "new", "markers")
	assert.Contains(t, p.Ooda("skill", "new", "/tidy", "--writes"), "level 0 only watches")
	assert.Empty(t, p.Git("status", "--porcelain"))
	assert.Contains(t, p.Ooda("run"), "Resolve the committed conflict markers")

	p.Set("domains.taken.primary_skill", `"markers"`)
	before := p.Read("config.json")
	for _, name := range []string{"markers", "../up", "check-tests", "taken", "evolve"} {
		assert.Equal(t, 2, p.Try("skill", "new", name).Code, name)
	}
	assert.Equal(t, before, p.Read("config.json"))
	assert.NoDirExists(t, p.Path("skills/taken"))
	assert.NoDirExists(t, p.Path("skills/evolve"))

	teach(p, "copied", reads, "true", "")
	p.Write(gittest.Files{"skills/broken/SKILL.md": "---\nname: broken\nversion: 1\n---\n"})
	var listed []struct {
		Name, Kind, Idle string
		Faults           []string
	}
	require.NoError(t, json.Unmarshal([]byte(p.Ooda("skill", "list", "--json")), &listed))
	require.Len(t, listed, 10)
	assert.Equal(t, "invalid", listed[6].Kind)
	assert.Len(t, listed[6].Faults, 3, "two required keys, and the version")
	assert.Contains(t, listed[7].Idle, "ooda skill enable copied")
	assert.Empty(t, listed[8].Idle)
	assert.Equal(t, 2, p.Try("skill", "enable", "broken").Code)

	p.Set("safety.skill_allowlist", "[]")
	p.Ooda("skill", "enable", "copied")
	cfg, err := e2etest.LoadConfig(p.Dir)
	require.NoError(t, err)
	assert.Equal(t, "copied", cfg.Domains["copied"].PrimarySkill)
	assert.Empty(t, cfg.Safety.SkillAllowlist, "an empty list allows all, and stays so")
}

func TestChainsAndCascades(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	link := func(name string, targets ...string) {
		triggers := "chain_triggers:\n  - {target: never, condition: n > 1}"
		for _, target := range targets {
			triggers += fmt.Sprintf("\n  - {target: %s, condition: n == 1}", target)
		}
		teach(p, name, reads, `echo '{"fields": {"n": 1}, "events": ["released", "unlisted"]}'`, triggers)
	}
	link("a", "b", "barred")
	link("b", "a", "c")
	link("c", "d")
	link("d", "too-deep")
	for _, name := range []string{"too-deep", "never", "barred", "docs"} {
		link(name)
	}
	attend(p, "a")
	attend(p, "docs")
	p.Set("safety.skill_allowlist", `["a", "b", "c", "d", "too-deep", "never", "docs"]`,
		"domain_dependencies.a", `{"cascade_events": ["released"], "depends_on": ["docs"]}`)

	p.Ooda("run")
	var runs []string
	for _, run := range lastCycle(t, p).Runs {
		runs = append(runs, run.Skill+" "+string(run.Result))
	}
	assert.Equal(t, []string{"a success", "b success", "barred skip", "c success", "d success"}, runs)

	p.Ooda("run")
	cycle := lastCycle(t, p)
	assert.Equal(t, "docs", cycle.Domain)
	assert.InDelta(t, 3, cycle.Scores[0].Cascade, 0, "four reports of the event count once")
	assert.Empty(t, p.Status().Cascades)

	assert.Equal(t, 2, p.Try("cascade", "a", "unlisted").Code)
	p.Ooda("cascade", "a", "released")
	assert.Contains(t, p.Ooda("run", "--dry-run"), "cascade +3.00")
}

func TestADiffIsNotProposedTwice(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := shop(t)
	p.Set("safety.enable_auto_merge", "false", "safety.confidence_threshold", "0.1")
	teach(p, "sign", writes, "echo signed >>README.md", "")
	attend(p, "sign")
	p.Ooda("run", "--cycles", "2")
	status := p.Status()
	require.Len(t, status.Changes, 1, "while it is open")

	p.Ooda("reject", status.Approvals[0].ID)
	p.Commit("Move the lines", gittest.Files{"README.md": "Intro\n\n# Shop\n"})
	p.Ooda("run")
	require.Len(t, p.Status().Changes, 1, "after it was rejected, even on another base")

	teach(p, "sign", writes, "echo sealed >>README.md", "")
	p.Ooda("run")
	assert.Len(t, p.Status().Approvals, 1, "another diff gets its hearing")
}

func TestAModelSkillAsksNobodyAndStopsAtItsCap(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	model := llmtest.New(t, e2etest.Bash("touch asked-for"), llmtest.Use("FileRead", `{"file_path": "README.md"}`),
		llmtest.Say(`{"actions": [{"title": "Explain the cart"}], "lens": [{"item": "README.md"}]}`))
	p := shop(t)
	p.Set("llm", model.Config(), "progressive_complexity.current_level", "0", "sandbox.mode", `"off"`)
	p.Ooda("skill", "new", "review", "--model")
	p.Ooda("run")
	requests := model.Requests()
	require.Len(t, requests, 3)
	assert.Contains(t, requests[0].Brief(), "Read the README")
	assert.NotContains(t, requests[0].Tools, "FileWrite")
	assert.Contains(t, requests[1].Last(), "Refused")
	assert.Contains(t, requests[2].Last(), "# Shop")
	status := p.Status()
	assert.Empty(t, status.Approvals)
	assert.Equal(t, 3*llmtest.CallCost, status.SpentToday)
	assert.Contains(t, p.Ooda("lens", "review"), "README.md (0.30")

	p.Set("skills.review.cost_limit_usd", "0.000001")
	assert.Contains(t, p.Ooda("run", "--cycles", "3"), "skills.review.cost_limit_usd")
	assert.Len(t, model.Requests(), 3)
	status = p.Status()
	assert.False(t, status.Halted, "a cap is no skill error")
	assert.Empty(t, status.Approvals)
	require.Len(t, status.Actions, 1)
	assert.Equal(t, state.Pending, status.Actions[0].Status)
}

func TestAModelSkillsEditsBecomeAChange(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	model := llmtest.New(t, e2etest.WriteFile("README.md", "# The shop\n"), llmtest.Say(`{"summary": "Name the shop properly"}`))
	p := shop(t)
	p.Set("llm", model.Config(), "sandbox.mode", `"off"`)
	p.Ooda("skill", "new", "mend-docs", "--model", "--writes")
	p.Write(gittest.Files{".agent/settings.toml": "[permissions]\ndefault_mode = \"accept_edits\"\n"})
	p.Ooda("run")
	assert.Equal(t, "# The shop\n", p.Read("README.md"))
	assert.Contains(t, p.Git("log", "-1", "--format=%s"), "Name the shop properly")
}
