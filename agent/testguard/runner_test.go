package testguard

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
)

const runs = "how the tests are run"

func TestRunnerSettingsInSharedFiles(t *testing.T) {
	cfg := config.Default()
	cfg.TestCommand = "make all && npm run go"
	checkEdits(t, cfg, "Makefile", "PKGS = ./...\nOUT = app\n\nbuild:\n\tgo build -o $(OUT)\n\ntest: gen\n\tgo test $(PKGS)\n\ngen:\n\ttrue\n\nall:\n\tlint\n", []edit{
		{"other target", "go build", "¶ -v", ""},
		{"other variable", "OUT = app", "OUT = shop", ""},
		{"new target", "", "\n.PHONY: docs\ndocs:\n\tmkdocs\n", ""},
		{"narrowed", "go test", "¶ -run TestA", runs},
		{"variable", "./...", "./a", runs},
		{"prerequisite", "\ttrue", "\trm *_test.go", runs},
		{"named by the command", "\tlint", "\t-lint", runs},
		{"errors ignored", "", ".IGNORE:\n", runs},
		{"shell", "", "SHELL = true\n", runs},
	})
	checkEdits(t, cfg, "web/package.json", `{"version": "1", "scripts": {"start": "node .", "test": "npm run inner", "inner": "jest", "go": "x"}, "jest": {"bail": 0}}`, []edit{
		{"version", `"1"`, `"2"`, ""},
		{"other script", "node .", "node app", ""},
		{"test script", "npm run inner", "true", runs},
		{"script behind it", `"inner": "jest"`, `"inner": "jest a"`, runs},
		{"script before it", `"start"`, `"preinner": "rm", ¶`, runs},
		{"named by the command", `"x"`, `"y"`, runs},
		{"section", `"bail"`, `"testPathIgnorePatterns"`, runs},
		{"broken", "", "}", runs},
	})
	checkEdits(t, cfg, "pyproject.toml", "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n", []edit{
		{"version", "'1'", "'2'", ""},
		{"options", "-q", "-k fast", runs},
	})
	checkEdits(t, cfg, "setup.cfg", "[tool:pytest]\naddopts = -q\n\n[metadata]\nversion = 1\n", []edit{
		{"version", "1", "2", ""},
		{"options", "-q", "¶\n  -k fast", runs},
	})
	checkEdits(t, cfg, "Cargo.toml", "[dependencies]\na = '1'\n[[bin]]\nname = 'a'\n", []edit{
		{"bump", "'1'", "'2'", ""},
		{"binary untested", "", "test = false\n", runs},
		{"library untested", "", "[lib]\ndoctest = false\n", runs},
	})
	checkEdits(t, cfg, "go.mod", "module a\nrequire b v1.0.0\n", []edit{
		{"bump", "v1.0.0", "v1.1.0", ""},
		{"folder ignored", "", "ignore ./calc\n", runs},
	})
	checkEdits(t, cfg, "vite.config.ts", "export default { base: '/' }\n", []edit{
		{"no tests here", "'/'", "'/a'", ""},
		{"test section", "base", "test: { exclude: ['**'] }, ¶", runs},
	})
}

func TestRunnerFiles(t *testing.T) {
	cfg := config.Default()
	cfg.TestCommand = `./scripts/all.sh --fast && (cd api && python tools/go.py) && python -m qa.main && pytest tests/test_a.py`
	for _, file := range strings.Fields(`conftest.py a/b/conftest.py pytest.ini tox.ini jest.config.js vitest.config.mts .mocharc.yml
		.config/nextest.toml calc/go.mod __mocks__/fs.js scripts/all.sh api/tools/go.py qa/main.py bin/test.sh`) {
		assert.Contains(t, review(cfg, added(file)), runs, file)
	}
	for _, file := range strings.Fields(`scripts/deploy.sh api/main.py tests/test_a.py`) {
		assert.Empty(t, review(cfg, added(file)), file)
	}
}
