package checktests_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps/depstest"
	"github.com/ooda/ooda/internal/git/gittest"
)

// withPackages starts a green project whose suite is the package dep, and which also needs calm.
func withPackages(t *testing.T) (p *project, publish func(release, script string)) {
	p, registry := newProject(t, ". .venv/lib/sh/site-packages/dep.sh"), t.TempDir()
	publish = func(release, script string) {
		require.NoError(t, os.WriteFile(filepath.Join(registry, release), []byte(script), 0o644))
	}
	publish("calm-1.0", ":")
	publish("dep-1.0", suite(90))
	p.repo.Commit("Use packages", gittest.Files{"install.sh": depstest.Installer, "requirements.txt": "dep\ncalm\n"})
	p.Project.Config.SetupCommand, p.Project.Config.Sandbox.ReadPaths = "sh install.sh "+registry, []string{registry}
	require.Equal(t, state.Green, p.cycle().Verdict)
	publish("calm-2.0", ":")
	p.Fresh = true
	return p, publish
}

func TestAReleaseIsBlamedUntilTheNextMendsIt(t *testing.T) {
	p, publish := withPackages(t)
	publish("dep-2.0", suite(90, "sum"))
	r := p.cycle()
	assert.Empty(t, blamed(t, r))
	assert.Equal(t, "dep 1.0 to 2.0 broke t.py::sum. No commit is at fault.", r.Cause)
	require.Len(t, r.Findings, 2)
	assert.True(t, r.Findings[0].Pins && r.Findings[1].Held, "no model is paid unasked")

	publish("dep-2.1", suite(90))
	p.Fresh, p.Now = false, p.Now.Add(24*time.Hour)
	r = p.cycle()
	assert.Equal(t, state.Green, r.Verdict)
	assert.Empty(t, r.Flaky)
}

func TestAReleaseThatDoesNotInstallIsNamed(t *testing.T) {
	p, publish := withPackages(t)
	publish("dep-2.0", "")
	r := p.cycle()
	assert.Equal(t, "a release of dep after 1.0 broke (setup). No commit is at fault.", r.Cause)
	require.Len(t, r.Findings, 1)
	assert.Equal(t, "Pin dep to 1.0", r.Findings[0].Title)
}
