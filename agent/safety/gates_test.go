package safety

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
)

func added(file string) diff.File { return diff.File{Path: file, Status: diff.Added} }

func review(cfg config.Config, files ...diff.File) string {
	return strings.Join(Review(Facts{Files: files}, cfg), "\n")
}

func TestProtectedPaths(t *testing.T) {
	cfg := config.Default()
	cfg.Safety.ProtectedPaths = []string{"db/migrations/", "*.PEM", "./infra/*", "/Dockerfile", "src/**/auth.go"}
	cfg.Safety.HaltFile = "ops/STOP"
	for _, file := range strings.Fields(`agent/safety/HALT agent/safety agent/contracts/a/b.md skills/evolve/x SKILLS/mine/run.sh
		.agent/settings.toml .GitHub/workflows/ci.yml .github CODEOWNERS docs/CODEOWNERS pkg/agents.md CLAUDE.md config.json ooda.json
		agent/state/x.json db/migrations/1/up.sql a/b/key.pem infra/a/b.tf Dockerfile src/a/b/auth.go ops/STOP ops/stop/x`) {
		assert.Contains(t, review(cfg, added(file)), "protected path "+file)
		assert.Contains(t, review(cfg, diff.File{Path: "x", OldPath: file, Status: diff.Renamed}), "protected path "+file)
	}
	for _, file := range strings.Fields(`agent/engine/a.go src/skills/a.go myskills/a web/config.json db/schema.sql a/Dockerfile ops/STOPPER`) {
		assert.Empty(t, review(cfg, added(file)), file)
	}
	assert.Empty(t, Review(Facts{Files: []diff.File{added("config.json")}, ConfigFile: "ooda.json"}, cfg))

	cfg.Safety.HaltFile = "/srv/shop/ops/STOP"
	assert.NotEmpty(t, review(cfg, added("ops/STOP")))
}

func TestEveryForgesCIFilesAreProtectedAndAskBeforeAPush(t *testing.T) {
	for _, file := range strings.Fields(`.github/workflows/ci.yml .gitea/workflows/ci.yaml .gitea/actions/a/run.sh .forgejo/workflows/ci.yml
		.forgejo/actions/a/run.sh .gitlab-ci.yml .gitlab-ci/test.sh ci/build.gitlab-ci.yaml .gitlab/ci/a.sh .gitlab/build.yml .woodpecker.yml
		.woodpecker/test.yaml .crow/test.yaml .drone.yml .builds/debian.yml bitbucket-pipelines.yml Jenkinsfile .circleci/config.yml`) {
		assert.Contains(t, review(config.Default(), added(file)), "protected path "+file)
		assert.True(t, TouchesCI([]diff.File{added(file)}), file)
	}
	for _, file := range strings.Fields(`.gitea/ISSUE_TEMPLATE/bug.md .forgejo/pull_request_template.md .gitlab/issue_templates/bug.md`) {
		assert.Contains(t, review(config.Default(), added(file)), "protected path "+file)
		assert.False(t, TouchesCI([]diff.File{added(file)}), file)
	}
}

func TestEachGate(t *testing.T) {
	sized := func(files, lines int) []diff.File {
		changes := make([]diff.File, files)
		for i := range changes {
			changes[i] = diff.File{Path: fmt.Sprint(i, ".go"), Status: diff.Modified}
		}
		changes[0].Added, changes[0].Deleted = lines-1, 1
		return changes
	}
	cases := []struct {
		want  string
		facts Facts
		edit  func(*config.Safety)
	}{
		{"", Facts{Files: sized(20, 500)}, nil},
		{"21 files", Facts{Files: sized(21, 1)}, nil},
		{"501 lines", Facts{Files: sized(1, 501)}, nil},
		{"max_lines_per_pr", Facts{Files: sized(1, 501), MaxLines: 900}, nil},
		{"contract", Facts{Files: sized(3, 1), MaxFiles: 2}, nil},
		{"contract", Facts{Files: sized(1, 3), MaxLines: 2}, nil},
		{"auto_merge_max_files", Facts{Files: sized(3, 1)}, func(s *config.Safety) { s.AutoMergeMaxFiles = 2 }},
		{"auto_merge_max_lines", Facts{Files: sized(1, 3)}, func(s *config.Safety) { s.AutoMergeMaxLines = 2 }},
		{"Auto-merge is off", Facts{}, func(s *config.Safety) { s.EnableAutoMerge = false }},
		{"still red", Facts{StillRed: true}, nil},
		{"skipped or gone: m.TestA.", Facts{FewerTests: true, LostTests: "m.TestA"}, nil},
		{"No test ran", Facts{NoTestRan: true}, nil},
		{"test_command", Facts{NoTestCommand: true}, nil},
		{"cannot write", Facts{Outsider: true}, nil},
		{"binary", Facts{Files: []diff.File{{Path: "a", Status: diff.Added, Binary: true}}}, nil},
		{"symlink", Facts{Files: []diff.File{{Path: "a", Status: diff.Modified, Symlink: true}}}, nil},
		{"submodule", Facts{Files: []diff.File{{Path: "a", Status: diff.Added, Submodule: true}}}, nil},
		{"", Facts{Files: []diff.File{{Path: "a", Status: diff.Deleted, Binary: true}}}, nil},
	}
	for _, c := range cases {
		cfg := config.Default()
		if c.edit != nil {
			c.edit(&cfg.Safety)
		}
		reasons := Review(c.facts, cfg)
		if c.want == "" {
			assert.Empty(t, reasons)
		} else if assert.Len(t, reasons, 1, c.want) {
			assert.Contains(t, reasons[0], c.want)
		}
	}
}

func TestReasonsAreBoundedAndLoseNoKind(t *testing.T) {
	var files []diff.File
	for i := range 1000 {
		files = append(files, added(fmt.Sprint("skills/", strings.Repeat("\x1b\n✓", 200), i)))
	}
	files = append(files, diff.File{Path: "a_test.go", Status: diff.Deleted})
	reasons := Review(Facts{Files: files, StillRed: true}, config.Default())
	assert.Len(t, reasons, maxFileReasons+3)
	for _, reason := range reasons {
		assert.Less(t, len(reason), 250)
		assert.False(t, strings.ContainsAny(reason, "\x1b\n"))
	}
	assert.Contains(t, reasons, "Deletes the test file a_test.go.")
}

func TestTouches(t *testing.T) {
	for file, want := range map[string][2]bool{
		".github/workflows/ci.yml": {true, false}, ".github/actions/a/run.sh": {true, false}, "tools/action.yml": {true, false},
		".gitlab-ci.yml": {true, false}, ".circleci/config.yml": {true, false}, "Jenkinsfile": {true, false},
		"go.sum": {false, true}, "web/package.json": {false, true}, "a/Cargo.lock": {false, true}, ".npmrc": {false, true},
		"requirements/dev.txt": {false, true}, "dev-requirements.txt": {false, true}, ".cargo/config.toml": {false, true},
		".github/ISSUE_TEMPLATE/bug.md": {}, "main.go": {}, "notes.txt": {},
	} {
		files := []diff.File{{Path: "x", OldPath: file, Status: diff.Renamed}}
		assert.Equal(t, want, [2]bool{TouchesCI(files), TouchesManifest(files)}, file)
	}
}

func TestAPushToOriginNeedsAPersonUnlessItIsAllowed(t *testing.T) {
	cfg := config.Default()
	cfg.Forge.Kind = config.ForgeGit
	assert.Contains(t, review(cfg, added("a.go")), "forge.allow_direct_push")
	cfg.Forge.AllowDirectPush = true
	assert.Empty(t, review(cfg, added("a.go")))
}
