package skills

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/workspace"
)

// fixture is a repository in which skills run as a cycle would run them.
type fixture struct {
	*gittest.Repo
	t  *testing.T
	in Input
}

func newFixture(t *testing.T, files gittest.Files) *fixture {
	t.Parallel()
	repo, cfg := gittest.New(t, files), config.Default()
	cfg.Sandbox.Mode = sandbox.Probe(t.Context()).Strength.Mode()
	return &fixture{Repo: repo, t: t, in: Input{
		Domain: "upkeep", LogPath: filepath.Join(t.TempDir(), "run.log"),
		Project: workspace.Options{
			CacheDir: t.TempDir(), ProjectDir: repo.Dir, Config: cfg, Remote: git.Remote{URL: repo.Dir},
			Mask: strings.NewReplacer("hunter2", "***").Replace,
		},
	}}
}

func (b *fixture) try(name string) (Output, error) {
	b.t.Helper()
	skill, _ := registryOf(b.Dir).Find(name)
	require.Equal(b.t, Command, skill.Kind, skill.Faults)
	b.in.Head = b.Head()
	return skill.Run(b.t.Context(), b.in)
}

func (b *fixture) run(name string) Output {
	b.t.Helper()
	out, err := b.try(name)
	require.NoError(b.t, err)
	return out
}

// define makes the skill "own" run a command. Its folder is not committed.
func (b *fixture) define(readOnly bool, command, more string) {
	b.Write(gittest.Files{"skills/own/SKILL.md": contract("own", readOnly, "run: |\n  "+command+"\n"+more, "")})
}

func TestACommandFindsItsOwnFiles(t *testing.T) {
	b := newFixture(t, gittest.Files{"both.sh": `echo '{"summary": "the repository"}'`})
	b.Write(gittest.Files{"skills/own/run.sh": "#!/bin/sh\necho '{\"summary\": \"own\"}'", "skills/own/both.sh": "exit 1"})
	require.NoError(t, os.Chmod(b.Path("skills/own/run.sh"), 0o755))
	for command, want := range map[string]string{
		`sh "$OODA_SKILL_DIR/run.sh"`: "own",
		`./run.sh`:                    "own",
		`true && sh "run.sh" | cat; sh './skills/own/run.sh'`: "own",
		`sh skills/own/run.sh`:                                "own",
		`sh both.sh`:                                          "the repository",
	} {
		b.define(true, command, "")
		assert.Equal(t, want, b.run("own").Report.Summary, command)
	}
}

func TestEachRunHasAFreshCheckout(t *testing.T) {
	b := newFixture(t, gittest.Files{".gitignore": "build/\n", "a.txt": "a\n"})
	b.Write(gittest.Files{"uncommitted.txt": ""})
	const command = `test "$(ls)" = a.txt && test "$(cat a.txt)" = a && mkdir build && touch build/x new.txt && echo b >>a.txt`
	b.define(true, command, "")
	for range 2 {
		assert.Empty(t, b.run("own").Patch, "a read-only skill's edits are dropped")
	}
	b.define(false, command, "")
	patch := string(b.run("own").Patch)
	assert.Contains(t, patch, "+b\n")
	assert.Contains(t, patch, "new.txt")
	assert.NotContains(t, patch, "build/x")
	assert.Equal(t, "a\n", b.Read("a.txt"))
}

func TestACommandIsToldWhereItStands(t *testing.T) {
	b := newFixture(t, gittest.Files{"a.txt": ""})
	b.in.Lens.Focus = []state.LensItem{{Item: "db", Confidence: 60}}
	b.define(true, `echo "$OODA_DOMAIN $OODA_COMMIT $OODA_LENS" >&2; echo '{"summary": "hunter2"}'`, "")
	assert.Equal(t, "***", b.run("own").Report.Summary)
	log, err := os.ReadFile(b.in.LogPath)
	require.NoError(t, err)
	assert.Contains(t, string(log), "upkeep "+b.Head())
	assert.Contains(t, string(log), `{"item":"db","confidence":0.6`)
	assert.NotContains(t, string(log), "hunter2")
}

func TestACommandSeesNothingElseOfTheProjectsFolder(t *testing.T) {
	b := newFixture(t, gittest.Files{"a.txt": ""})
	if sandbox.Probe(t.Context()).Strength != sandbox.Full {
		t.Skip("this host does not have the full sandbox")
	}
	b.Write(gittest.Files{"config.json": "{}"})
	b.define(false, `! cat "$OODA_SKILL_DIR/../../config.json" && ! touch "$OODA_SKILL_DIR/SKILL.md"`, "")
	b.run("own")
}

func TestAFailingCommandNamesTheRemedy(t *testing.T) {
	b := newFixture(t, gittest.Files{"a.txt": ""})
	b.Write(gittest.Files{"skills/own/run.sh": "true"})
	for _, c := range []struct{ command, more, want string }{
		{"echo no luck >&2; exit 3", "", "exited with 3: no luck"},
		{"yes noise | head -c 3000000 >&2; echo the cause >&2; exit 1", "", "the cause"},
		{"./run.sh", "", "make the script executable"},
		{"./missing.sh", "", "$OODA_SKILL_DIR"},
		{"sleep 300", "timeout_seconds: 0.1", "raise timeout_seconds"},
		{"yes | head -c 1100000", "", "more than 1 MiB"},
	} {
		b.define(true, c.command, c.more)
		_, err := b.try("own")
		require.ErrorAs(t, err, new(*Failure), c.command)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestAnOutageIsNotTheSkillsFault(t *testing.T) {
	b := newFixture(t, gittest.Files{"a.txt": ""})
	b.in.Project.Config.Sandbox.Mode = config.SandboxOff // not every host's sandbox can open the network
	const command = "echo 'curl: (6) Could not resolve host' >&2; exit 6"
	b.define(true, command, "network: true")
	_, err := b.try("own")
	require.ErrorAs(t, err, new(*fault.Wait))

	b.define(true, command, "")
	_, err = b.try("own")
	require.ErrorAs(t, err, new(*Failure))
	assert.ErrorContains(t, err, "network: true")
}

func TestNewSkillsWork(t *testing.T) {
	b := newFixture(t, gittest.Files{"README.md": "# Shop"})
	for _, example := range []Template{{Name: "look"}, {Name: "mend", Writes: true}} {
		_, err := Create(b.Dir, example)
		require.NoError(t, err)
	}
	assert.Equal(t, "no conflict markers", b.run("look").Report.Summary)
	b.Commit("Merge badly", gittest.Files{"a.txt": "<<<<<<< ours\n"})
	report := b.run("look").Report
	assert.Len(t, report.Alerts, 1)
	assert.Len(t, report.Findings, 1)
	assert.Contains(t, string(b.run("mend").Patch), "+# Shop\n")
}
