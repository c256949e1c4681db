package updates_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	tea "github.com/ooda/ooda/internal/forge/gitea/giteatest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

// renovate prepares the real Renovate to run in a folder. It asks the package registries and the forge, and nobody else.
func renovate(t testing.TB, dir string, args ...string) *exec.Cmd {
	path := os.Getenv("OODA_TEST_RENOVATE")
	if path == "" {
		t.Skip("set OODA_TEST_RENOVATE to a PATH that has renovate, and the Node that it needs")
	}
	force, err := json.Marshal(map[string]any{
		"fetchChangeLogs": "off", "enabledManagers": []string{"gomod", "npm", "pep621", "cargo"}, "dependencyDashboard": false,
	})
	require.NoError(t, err)
	command := exec.Command("sh", append([]string{"-c", `exec renovate "$@"`, "sh", "--onboarding=false", "--require-config=optional", "--binary-source=global"}, args...)...)
	command.Dir = dir
	command.Env = append(os.Environ(), "PATH="+path+string(filepath.ListSeparator)+os.Getenv("PATH"), "RENOVATE_BASE_DIR="+t.TempDir(), "RENOVATE_FORCE="+string(force),
		`RENOVATE_PACKAGE_RULES=[{"matchDatasources": ["!go", "!npm", "!pypi", "!crate"], "enabled": false},
			{"matchManagers": ["pep621"], "rangeStrategy": "update-lockfile"}]`)
	return command
}

func TestARedPullRequestOfRenovatesIsRepaired(t *testing.T) {
	bot := renovate(t, t.TempDir())
	server := tea.Start(t)
	server.AddUser(t, "renovate", sdk.AccessTokenScopeAll)
	p := e2etest.New(t, gittest.Files{
		".gitignore":    "node_modules\n",
		"package.json":  `{"name": "shop", "dependencies": {"uuid": "3.4.0"}}` + "\n",
		"id.js":         "module.exports = require('uuid/v4')\n",
		"id.test.js":    "require('node:test')('an id is long', () => require('node:assert').equal(require('./id')().length, 36))\n",
		"renovate.json": `{"packageRules": [{"matchPackageNames": ["uuid"], "allowedVersions": "<9"}]}`,
	})
	lock := exec.Command("npm", "install", "--package-lock-only")
	lock.Dir = p.Dir
	require.NoError(t, lock.Run())
	p.Commit("Lock", gittest.Files{"package-lock.json": p.Read("package-lock.json")})
	repo := server.NewRepo(t, p.Repo)
	repo.Grant("renovate", sdk.AccessModeWrite)

	bot.Args = append(bot.Args, "--platform=gitea", "--endpoint="+server.URL, "--git-url=endpoint", repo.FullName())
	bot.Env = append(bot.Env, "RENOVATE_TOKEN="+server.Token("renovate"))
	printed, err := bot.CombinedOutput()
	require.NoError(t, err, string(printed))
	require.Len(t, repo.Pulls(), 1, string(printed))
	theirs := repo.Pulls()[0]
	repo.SetStatus(theirs.Head.Sha, "ci/test", sdk.StatusFailure, "The tests fail")

	model := llmtest.New(t, e2etest.WriteFile("id.js", "module.exports = require('uuid').v4\n"), llmtest.Say("uuid no longer has deep imports."))
	p.Write(gittest.Files{".agent/settings.toml": "[permissions]\ndefault_mode = \"accept_edits\"\n"})
	p.Env = append(p.Env, "GITEA_TOKEN="+server.Token(tea.Bot))
	p.Autonomous(model)
	p.Set("forge", `{"kind": "gitea", "token": "$GITEA_TOKEN", "checks_settle_seconds": 0, "repo": `+strconv.Quote(repo.FullName())+`, "base_url": `+strconv.Quote(server.URL)+`}`,
		"test_command", `"node --test"`, "setup_command", `"npm ci"`, "updates.offline_database", strconv.Quote(t.TempDir()),
		"domains.test_coverage.enabled", "false", "domains.backlog.enabled", "false")
	p.Ooda("skill", "enable", "update-deps")
	p.Set("domains.update-deps.min_interval_hours", "0")
	p.Ooda("run")
	status := p.Status()
	assert.Empty(t, status.Actions, "until it is labelled, the update is Renovate's")
	assert.Contains(t, status.Updates.Unchecked, "routine updates of package-lock.json are left to Renovate")

	repo.Label(int(theirs.Index), tea.Maintainer, "ooda")
	p.Ooda("run")
	p.Ooda("run")
	pulls := repo.Pulls()
	require.Len(t, pulls, 2, p.Ooda("status"))
	ours := pulls[0]
	assert.True(t, strings.HasPrefix(ours.Head.Ref, "auto/"), ours.Head.Ref)
	assert.Contains(t, ours.Body, "Closes #"+strconv.Itoa(int(theirs.Index)))
	assert.Contains(t, repo.Bare.Git("show", ours.Head.Sha+":package-lock.json"), `"version": "8.3.2"`)
	assert.Contains(t, repo.Bare.Git("show", ours.Head.Sha+":id.js"), ".v4")
	change := state.Find(p.Status().Changes, func(c state.ChangeStatus) bool { return c.Open })
	assert.True(t, change.Tests.Green)
	assert.Contains(t, change.ReviewReasons, "It repairs the update of pull request 1.")
}
