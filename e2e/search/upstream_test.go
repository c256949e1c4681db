package search_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("PATH", strings.TrimSuffix(os.Getenv("PATH")+":"+os.Getenv("OODA_TEST_MANAGERS"), ":")) // for uv
	m.Run()
}

func TestABreakingReleaseIsNamedInOneMessageAndItsPinWaitsForAPerson(t *testing.T) {
	lib := npmLibrary(t)
	lib.firstReleases()
	s := newShop(t, e2etest.Sound, nil)
	ports, err := json.Marshal(lib.sandbox.ForwardPorts)
	require.NoError(t, err)
	s.Set("setup_command", `"auto"`, "test_command", `"node --test a.test.js"`, "sandbox.forward_ports", string(ports))
	s.Commit("Use packages", lib.files)
	s.Ooda("run")
	require.Equal(t, state.Green, s.Status().Main.Verdict)

	lib.laterReleases("deep")
	s.Commit("Note", gittest.Files{"notes": "an innocent commit"})
	s.Try("recheck")
	status := s.Status()
	require.Equal(t, state.Red, status.Main.Verdict, status.Main.Cause)
	assert.Regexp(t, `^deep 1.0.0 to 1.1.0 broke .*test_a`, status.Main.Cause)
	assert.Empty(t, append(status.Main.Suspects, strings.Fields(status.Main.Culprit)...))
	assert.Empty(t, status.Flaky)

	s.Ooda("run")
	status = s.Status()
	require.Len(t, status.Approvals, 1)
	assert.Equal(t, lib.files["package.json"], s.Read("package.json"))
	assert.Equal(t, 1, strings.Count(strings.Join(s.sent(), "\n"), "Upstream: deep 1.0.0 to 1.1.0 broke"), s.sent())

	s.Ooda("approve", status.Approvals[0].ID)
	assert.Regexp(t, `(?s)Pin deep to 1.0.0.*broke.*\+        "deep@1.0.0": "1.0.0"`, s.Git("show"))
	s.Ooda("run")
	status = s.Status()
	assert.True(t, status.Main.Verdict == state.Green && status.Incident == nil && status.Totals.Spent == 0, status.Main)
}

// The search is the same for every installer, so each of the real ones has only to hold and to pin.
func TestEachInstallerHoldsAndPinsOnlyWhatIsAsked(t *testing.T) {
	for name, newLibrary := range map[string]func(*testing.T) library{"pip": pipLibrary, "uv": uvLibrary, "npm": npmLibrary, "cargo": cargoLibrary} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lib, cfg := newLibrary(t), config.Default()
			repo := gittest.New(t, lib.files)
			cfg.SetupCommand, cfg.TestCommand, cfg.Sandbox = config.Auto, config.Auto, lib.sandbox
			cfg.Sandbox.Mode = e2etest.HostConfinement().Strength.Mode()
			w, err := workspace.Open(t.Context(), workspace.Options{
				Mask: strings.Clone, CacheDir: t.TempDir(), ProjectDir: repo.Dir, Config: cfg, Remote: git.Remote{URL: repo.Dir},
			}, workspace.Search)
			require.NoError(t, err)
			defer func() { assert.NoError(t, w.Close()) }()
			run := func(source workspace.Source, want state.Verdict) testrun.Result {
				source.Commit, source.FreshSetup = repo.Head(), true
				result, err := w.Run(t.Context(), workspace.Trial{Source: source, Command: config.Auto})
				require.NoError(t, err)
				require.Equal(t, want, result.Verdict, result.Cause+result.Evidence)
				return result
			}

			lib.firstReleases()
			before := run(workspace.Source{}, state.Green).Versions
			lib.laterReleases("deep")
			moved := before.Moved(run(workspace.Source{}, state.Red).Versions, false)
			require.Len(t, moved, 4)
			assert.Equal(t, state.Release{Installer: name, Dir: ".", Name: "deep", From: "1.0.0", To: "1.1.0"}, moved[1])

			kept, free := moved[:2], moved[2:] // one of each is direct
			assert.Equal(t, free, before.Moved(run(workspace.Source{Held: before.Before(kept)}, state.Green).Versions, false))
			pin, err := w.Pin(t.Context(), repo.Head(), before, kept)
			require.NoError(t, err)
			assert.Equal(t, free, before.Moved(run(workspace.Source{Patch: pin}, state.Green).Versions, false), string(pin))
		})
	}
}
