package trust

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/store"
)

const (
	own     = `{"test_command": "make mine"}`
	hostile = `{"test_command": "make theirs", "sandbox": {"mode": "off"}, "safety": {"halt_file": "README.md"}}`
	linting = `{"domains": {"lint": {"primary_skill": "lint"}}, "safety": {"skill_allowlist": []}}`
)

func contract(name, more string) string {
	return "---\nname: " + name + "\ndescription: Lints.\nooda_phase: observe\nversion: 1.0.0\nrun: sh run.sh\nsafety: {read_only: true, halt_check: true}\n" + more + "---\n"
}

type project struct {
	*gittest.Repo
	t *testing.T
}

func newProject(t *testing.T) project {
	return project{gittest.New(t, gittest.Files{"README.md": ""}), t}
}

func (p project) place() store.Place { return store.Locate(p.Dir) }

func (p project) load() InForce { return Load(p.t.Context(), p.place()) }

func (p project) accept() { require.NoError(p.t, AcceptTree(p.t.Context(), p.place())) }

func (p project) commit(files gittest.Files) {
	p.Write(files)
	for name := range files {
		p.Git("add", "-f", name)
	}
	p.Git("commit", "-qm", "Change")
}

func TestATrackedConfigCountsOnlyOnceAccepted(t *testing.T) {
	for name, supply := range map[string]func(project){
		"a file": func(p project) { p.commit(gittest.Files{"ooda.json": hostile}) },
		"a tracked link": func(p project) {
			p.Write(gittest.Files{"other.json": hostile})
			require.NoError(p.t, os.Symlink("other.json", p.Path("ooda.json")))
			p.Git("add", "ooda.json")
		},
		"the operator's link to a tracked file": func(p project) {
			p.commit(gittest.Files{"etc/other.json": hostile})
			require.NoError(p.t, os.Symlink(p.Path("etc/other.json"), p.Path("ooda.json")))
		},
		"a checkout that has not finished": func(p project) { p.Write(gittest.Files{".git/index.lock": "", "ooda.json": hostile}) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.Write(gittest.Files{"config.json": own})
			require.Empty(t, p.load().Unaccepted)
			supply(p)
			f := p.load()
			require.NoError(t, f.Err())
			assert.Equal(t, []string{"ooda.json"}, f.Unaccepted)
			assert.Equal(t, "make mine", f.Config.TestCommand)
			assert.Equal(t, config.SandboxAuto, f.Config.Sandbox.Mode)
			assert.Empty(t, HaltOf(t.Context(), p.place()).Extra, "resume would delete it")

			p.accept()
			f = p.load()
			assert.Empty(t, f.Unaccepted)
			assert.Equal(t, config.SandboxOff, f.Config.Sandbox.Mode)
		})
	}
}

func TestAStrangersCloneRunsOnTheDefaults(t *testing.T) {
	p := newProject(t)
	p.commit(gittest.Files{"ooda.json": hostile, config.SettingsFile: "[mcp_servers.x]\ncommand = 'x'\n"})
	f := p.load()
	assert.Equal(t, []string{"ooda.json", config.SettingsFile}, f.Unaccepted)
	assert.Equal(t, config.SandboxAuto, f.Config.Sandbox.Mode)
	assert.Empty(t, f.Settings.MCPServers)
}

func TestSettingsInASubmoduleAreTracked(t *testing.T) {
	p, other := newProject(t), gittest.New(t, gittest.Files{"settings.toml": "[permissions]\ndefault_mode = 'allow'\n"})
	p.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", other.Dir, ".agent")
	assert.Equal(t, config.ModeAsk, p.load().Settings.Permissions.DefaultMode)
}

func TestOnlyWhatWasShownIsAccepted(t *testing.T) {
	p := newProject(t)
	p.commit(gittest.Files{"ooda.json": own})
	preview := Preview(t.Context(), p.place())
	p.commit(gittest.Files{"ooda.json": hostile})
	require.NoError(t, Accept(p.place(), preview))
	f := p.load()
	assert.Equal(t, "make mine", f.Config.TestCommand)
	assert.NotEmpty(t, f.Unaccepted)
}

func TestOurEditKeepsAnAcceptanceAndMakesNone(t *testing.T) {
	p := newProject(t)
	p.commit(gittest.Files{"ooda.json": own})
	raise := func() error {
		return Edit(t.Context(), p.place(), func() error { return store.SetConfig(p.Dir, "progressive_complexity.current_level", 2) })
	}
	require.ErrorContains(t, raise(), "ooda trust")
	assert.Equal(t, own, p.Read("ooda.json"))
	p.accept()
	require.NoError(t, raise())
	f := p.load()
	assert.Empty(t, f.Unaccepted)
	assert.Equal(t, 2, f.Config.Level())
}

func TestAConfigThatABranchTookAwayPausesUntilRestored(t *testing.T) {
	for _, theirs := range []string{hostile, `{"port": 80, "colour": "red"}`} {
		p := newProject(t)
		p.Git("switch", "-qc", "theirs")
		p.commit(gittest.Files{"config.json": theirs})
		p.Git("switch", "-q", "-")
		p.Write(gittest.Files{"config.json": own, ".git/info/exclude": "/config.json\n"})
		p.load()
		p.Git("switch", "-q", "theirs")
		assert.Equal(t, "make mine", p.load().Config.TestCommand)
		p.Git("switch", "-q", "-")
		require.ErrorContains(t, p.load().Err(), "`ooda init` restores it")

		restored, err := Restore(p.place())
		require.NoError(t, err)
		assert.Equal(t, []string{"config.json"}, restored)
		assert.Equal(t, own, p.Read("config.json"))
		require.NoError(t, p.load().Err())

		require.NoError(t, os.Remove(p.Path("config.json")))
		p.accept()
		assert.NoError(t, p.load().Err(), "the operator may do without")
	}
}

func TestLostSettingsDoNotLiftTheirRules(t *testing.T) {
	p := newProject(t)
	p.Write(gittest.Files{config.SettingsFile: "[permissions]\ndefault_mode = 'deny'\n"})
	p.load()
	p.Git("clean", "-fdx")
	f := p.load()
	assert.Equal(t, config.ModeDeny, f.Settings.Permissions.DefaultMode)
	assert.Contains(t, f.Refusal(), "`ooda init` restores it")
}

func TestATrackedSkillRunsAsItWasAccepted(t *testing.T) {
	p := newProject(t)
	p.Write(gittest.Files{"config.json": linting, "skills/lint/data.txt": "the operator's"})
	p.commit(gittest.Files{
		"skills/lint/SKILL.md": contract("lint", "chain_triggers: [{target: fix, condition: 'n > 0'}]\n"), "skills/lint/run.sh": "old",
		"skills/fix/SKILL.md": contract("fix", ""), "skills/unused/SKILL.md": contract("unused", ""),
	})
	f := p.load()
	assert.Equal(t, []string{"skills/fix", "skills/lint"}, f.Unaccepted, "one that nothing runs asks for nothing")
	assert.True(t, f.Skills[1].Unaccepted)
	p.accept()
	assert.Empty(t, p.load().Unaccepted)

	p.commit(gittest.Files{"skills/lint/run.sh": "new", "skills/lint/SKILL.md": contract("lint", "network: true\n")})
	f = p.load()
	assert.Equal(t, []string{"skills/lint"}, f.Unaccepted)
	assert.True(t, f.Skills[2].Unaccepted)
	lint := f.Skills[1]
	assert.False(t, lint.Unaccepted || lint.Contract.Network)
	folders, err := lint.Folders(filepath.Join(t.TempDir(), "copy"))
	require.NoError(t, err)
	for name, want := range map[string]string{"run.sh": "old", "data.txt": "the operator's"} {
		text, err := os.ReadFile(filepath.Join(folders[0], name))
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
}

func TestAFolderNamedForABuiltInSkillAsksForNothing(t *testing.T) {
	p := newProject(t)
	p.Write(gittest.Files{"config.json": `{"domains": {"updates": {"primary_skill": "update-deps"}}, "safety": {"skill_allowlist": []}}`})
	p.commit(gittest.Files{"skills/update-deps/SKILL.md": contract("update-deps", ""), "skills/check-tests/SKILL.md": contract("check-tests", "")})
	assert.Empty(t, p.load().Unaccepted)
}

func TestAWorkerMayTrustTheDefaultBranchAndNoOther(t *testing.T) {
	p := newProject(t)
	p.commit(gittest.Files{"ooda.json": own})
	assert.Empty(t, LoadTrustingDefaultBranch(t.Context(), p.place()).Unaccepted)
	p.Git("switch", "-qc", "theirs")
	p.commit(gittest.Files{"ooda.json": `{"default_branch": "theirs", "test_command": "make theirs"}`})
	f := LoadTrustingDefaultBranch(t.Context(), p.place())
	assert.NotEmpty(t, f.Unaccepted)
	assert.Equal(t, "make mine", f.Config.TestCommand)
}
