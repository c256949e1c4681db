package workspace_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/workspace"
)

func TestAPatchIsJudgedWithAWarmCacheThatNoModelHasTouched(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"a": ""})
	project := workspace.Options{Mask: strings.Clone, CacheDir: t.TempDir(), Config: config.Default(), Remote: git.Remote{URL: repo.Dir}}
	project.Config.Sandbox.Mode = sandbox.Probe(t.Context()).Strength.Mode()
	run := func(slot, owner, script string) string {
		w, err := workspace.Open(t.Context(), project, slot)
		require.NoError(t, err)
		defer func() { require.NoError(t, w.Close()) }()
		f := fixture{w, t, repo}
		f.prepare(workspace.Source{Owner: owner, Editing: slot == workspace.Write, Untrusted: slot != workspace.Observe})
		return f.sh(script)
	}
	const read, forge = `cat "$GOCACHE"/ab/* "$GOMODCACHE"/*; `, `mkdir -p "$GOMODCACHE"; echo forged | tee "$GOCACHE/ab/entry" > "$GOMODCACHE/module"`
	run(workspace.Observe, "", `mkdir -p "$GOCACHE/ab"; echo sound > "$GOCACHE/ab/entry"; ln -s ../../../git/HEAD "$GOCACHE/ab/link"`)

	assert.Equal(t, "sound", run(workspace.Write, "first", read+forge))
	assert.Equal(t, "sound", run("verify", "first", read+forge))
	assert.Equal(t, "sound", run("verify", "second", read))
	assert.Equal(t, "forged\nforged", run(workspace.Write, "second", read), "the model keeps what it has compiled")
}

func TestTestsThatMayUseTheNetworkWaitForIt(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, func(c *config.Config) { c.Sandbox.Network = true })
	f.prepare(workspace.Source{})
	_, err := f.Test(t.Context(), "echo 'Error: getaddrinfo EAI_AGAIN example.test'; exit 1", "")
	require.ErrorAs(t, err, new(*fault.Wait))
	result, _ := f.test("echo 'Error: getaddrinfo ENOTFOUND example.test'; exit 1")
	assert.NotEmpty(t, result.Doubt(), "a host that does not exist is no outage")
}

func TestCommandsFindTheVirtualEnvironment(t *testing.T) {
	f := open(t, gittest.Files{".gitignore": ".venv\n"}, setup("mkdir -p .venv/bin; cd .venv; touch pyvenv.cfg; echo 'echo found' > bin/tool; chmod +x bin/tool"))
	f.prepare(workspace.Source{})
	assert.Equal(t, "found", f.sh("tool"))
}
