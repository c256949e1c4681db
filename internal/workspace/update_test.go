package workspace_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
)

func TestAnUpdatesInstallScriptRunsOnlyOnceTheNetworkAndCredentialsAreGone(t *testing.T) {
	if _, err := exec.LookPath("npm"); err != nil || os.Getenv("OODA_TEST_REGISTRIES") == "" {
		t.Skip("needs npm and its registry: set OODA_TEST_REGISTRIES=1")
	}
	// The script writes among the downloads, which outlive each checkout.
	const runs = `"$npm_config_cache/_cacache/runs"`
	files := func(version string) gittest.Files {
		return gittest.Files{
			".gitignore": "node_modules\n", "log.sh": `echo "` + version + ` $TOKEN $npm_config_offline" >>` + runs,
			"package.json":      `{"scripts": {"install": "sh log.sh"}, "dependencies": {"ms": "` + version + `"}}`,
			"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {"dependencies": {"ms": "` + version + `"}}, "node_modules/ms": {"version": "` + version + `"}}}`,
		}
	}
	f := open(t, files("2.0.0"), func(c *config.Config) { c.SetupCommand, c.SetupEnv = "npm ci", []string{"TOKEN"} })
	patch := f.patchOf(files("2.1.3"))
	for _, editing := range []bool{false, true} {
		f.prepare(workspace.Source{Patch: patch, Update: &workspace.Update{Base: f.repo.Head(), Patch: patch}, Untrusted: true, Editing: editing})
		assert.Equal(t, "2.0.0 value-of-TOKEN \n2.1.3  true", f.sh("cat "+runs))
		require.Contains(t, f.sh("cat node_modules/ms/package.json"), `"2.1.3"`)
	}
}
