package activities

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps/depstest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
)

// unlockedProject has no lockfile. Its test "dep" passes or fails by the release that setup finds, and "own" by the file own.sh.
type unlockedProject struct {
	*Activities
	t        *testing.T
	repo     *gittest.Repo
	registry string
	cycles   int
}

func newUnlockedProject(t *testing.T, own string) *unlockedProject {
	t.Parallel()
	p := &unlockedProject{t: t, registry: t.TempDir(), repo: gittest.New(t, gittest.Files{
		".gitignore": "config.json\n.venv\n", "install.sh": depstest.Installer, "requirements.txt": "dep\n", "own.sh": own, "notes.txt": "old\n",
		"test.sh": `echo 1..2; run() { sh $3 && echo "ok $1 $2" || { echo "not ok $1 $2"; status=1; }; }
run 1 dep .venv/lib/sh/site-packages/dep.sh; run 2 own own.sh; exit ${status:-0}`,
	})}
	p.publish("dep-1.0", "true")
	p.repo.Write(gittest.Files{"config.json": fmt.Sprintf(
		`{"test_command": "sh test.sh", "setup_command": %q, "sandbox": {"mode": %q, "read_paths": [%q]}}`,
		"sh install.sh "+p.registry, sandbox.Probe(t.Context()).Strength.Mode(), p.registry)})
	env, err := NewProjectEnv("shop", p.repo.Dir)
	require.NoError(t, err)
	env.cache = t.TempDir()
	p.Activities = &Activities{Host: loneHost{}, Projects: map[string]*ProjectEnv{"shop": env}}
	return p
}

func (p *unlockedProject) publish(release, script string) {
	require.NoError(p.t, os.WriteFile(filepath.Join(p.registry, release), []byte(script), 0o644))
}

func (p *unlockedProject) checkTests() state.Report {
	p.cycles++
	return runStep(p.t, func(ctx context.Context, in StepInput) (ActResult, error) {
		return p.Act(ctx, ActInput{
			CycleRef:  CycleRef{Project: in.Project, Number: p.cycles, StartedAt: time.Now()},
			ChainLink: ChainLink{Domain: "test_coverage", Skill: engine.CheckTests},
		})
	}, state.Change{}).Reported.Report
}

// change returns one that is about to be tested.
func (p *unlockedProject) change(files gittest.Files) state.Change {
	c := state.Change{ID: "0123abcd", Stage: state.Testing, Scripted: true, Trusted: true, Work: state.Version{Base: p.repo.Head(), Patch: "one.patch"}}
	c.MergedAt = time.Now() // which runStep takes for the time
	p.repo.Write(files)
	require.NoError(p.t, store.WriteFile(p.Projects["shop"].home.Change(c.ID, c.Work.Patch), []byte(p.repo.Git("diff")+"\n")))
	p.repo.Git("checkout", ".")
	return c
}

func TestAChangeIsNotBlamedForAReleaseThatCameAfterItsBaseWasTested(t *testing.T) {
	p := newUnlockedProject(t, "true\n")
	require.Equal(t, state.Green, p.checkTests().Verdict)
	p.publish("dep-2.0", "false")

	tested := runStep(t, p.Test, p.change(gittest.Files{"notes.txt": "new\n"}))
	assert.Empty(t, tested.Failure)
	assert.True(t, tested.Proof.StillRed, "so it needs a person")
	assert.NotEmpty(t, p.checkTests().Search, "the next run of check-tests meets the release too")
}

func TestAChangeIsStillBlamedForItsOwnFailureBesideAHarmlessRelease(t *testing.T) {
	p := newUnlockedProject(t, "true\n")
	require.Equal(t, state.Green, p.checkTests().Verdict)
	p.publish("dep-2.0", "true")

	assert.Contains(t, runStep(t, p.Test, p.change(gittest.Files{"own.sh": "false\n"})).Failure, "it makes tests fail: own ")
}

func TestAChangeWaitsForAPinWhileAReleaseDoesNotInstall(t *testing.T) {
	p := newUnlockedProject(t, "true\n")
	require.Equal(t, state.Green, p.checkTests().Verdict)
	p.publish("dep-2.0", "")
	c := p.change(gittest.Files{"notes.txt": "new\n"})

	kind := runStep(t, func(ctx context.Context, in StepInput) (ErrorKind, error) {
		_, err := p.Test(ctx, in)
		kind, _ := KindOf(err)
		return kind, nil
	}, c)
	assert.Equal(t, KindFinal, kind)

	pin := p.repo.Commit("Pin dep", gittest.Files{"requirements.txt": "dep<=1.0\n"})
	engine.Tested(&c, runStep(t, p.Test, c))
	assert.Equal(t, state.Proposing, c.Stage)
	assert.Equal(t, state.Green, c.Proof.Verdict)
	assert.Equal(t, []string{pin, pin, c.Proof.Patch}, []string{c.Work.Base, c.Proof.Base, c.Work.Patch})
}

func TestAFixIsNotRevertedForAReleaseThatCameJustBeforeItsMerge(t *testing.T) {
	p := newUnlockedProject(t, "false\n")
	fix := gittest.Files{"own.sh": "true\n"}
	c := p.change(fix)
	c.Action.MendsTests, c.AutoMerge = true, true
	c.Proof = runStep(t, p.Test, c).Proof
	require.Equal(t, state.Green, c.Proof.Verdict)
	p.publish("dep-2.0", "false")
	c.Commit = p.repo.Commit("Mend it", fix)

	found := runStep(t, p.Verify, c)
	assert.Contains(t, found.Broken, "dep")
	assert.NotEmpty(t, found.Doubt)
}
