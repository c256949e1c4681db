package stack

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type files map[string]string

func TestDetect(t *testing.T) {
	const (
		pip      = "python3 -m venv .venv && .venv/bin/python -m pip install --quiet "
		pytest   = ".venv/bin/python -m pytest"
		function = "def test_a(): pass"
		script   = `{"scripts": {"test": "jest"}}`
		npmCI    = "npm ci --no-audit --no-fund"
	)
	uvProject := files{"pyproject.toml": "[project]\n[dependency-groups]\ntests = [\"pytest\"]", "uv.lock": "", "tests/test_a.py": function}
	for _, c := range []struct {
		name        string
		files       files
		bare        bool // the host has no uv, pnpm or yarn
		setup, test string
	}{
		{name: "nothing", files: files{"README": "", "package.json": "{"}},
		{name: "go", files: files{"go.mod": "", "testdata/x/go.mod": "", "testdata/x/a_test.go": ""}, setup: "go mod download", test: "go test ./..."},
		{name: "go, vendored", files: files{"go.mod": "", "vendor/modules.txt": ""}, test: "go test ./..."},
		{
			name:  "go workspace",
			files: files{"go.work": "use (\n./a\n./tools\n)", "a/go.mod": "", "a/a_test.go": "", "b/go.mod": "", "b/b_test.go": "", "tools/go.mod": ""},
			setup: "(cd ./a && go mod download) && (cd ./b && GOWORK=off go mod download)",
			test:  "failed=0; (cd ./a && go test ./...) || failed=$?; (cd ./b && GOWORK=off go test ./...) || failed=$?; exit $failed",
		},
		{name: "plain unittest", files: files{"tests/test_a.py": "import unittest"}, test: "python3 -m unittest discover -s tests"},
		{name: "plain pytest", files: files{"test_a.py": function}, setup: pip + "pytest", test: pytest},
		{
			name:  "pip with extras",
			files: files{"pyproject.toml": "[project.optional-dependencies]\ndev = []\ntest = [\"x\"]", "requirements-dev.txt": "", "tests/test_a.py": function},
			setup: pip + "-e '.[test]' -r requirements-dev.txt pytest", test: pytest,
		},
		{
			name:  "poetry",
			files: files{"pyproject.toml": "[build-system]\nrequires = []\n[tool.poetry.group.dev.dependencies]\nmock = \"*\"", "tests/test_a.py": function},
			setup: pip + "-e . mock pytest", test: pytest,
		},
		{name: "uv", files: uvProject, setup: "uv sync --group tests", test: pytest},
		{name: "uv missing", files: uvProject, bare: true, setup: pip + "'pip>=25.1' && .venv/bin/python -m pip install --quiet -e . --group tests pytest", test: pytest},
		{name: "npm", files: files{"package.json": "\ufeff" + script, "package-lock.json": ""}, setup: npmCI, test: "npm test"},
		{name: "npm unlocked", files: files{"package.json": script}, setup: "npm install --no-package-lock --no-audit --no-fund", test: "npm test"},
		{name: "npm's placeholder", files: files{"package.json": `{"scripts": {"test": "echo no test specified"}}`}},
		{
			name: "npm workspaces", files: files{"package.json": `{"workspaces": ["p/*"]}`, "package-lock.json": "", "p/a/package.json": script},
			setup: npmCI, test: "npm test --workspaces --if-present",
		},
		{name: "pnpm", files: files{"package.json": script, "pnpm-lock.yaml": ""}, setup: "pnpm install --frozen-lockfile", test: "pnpm test"},
		{
			name: "pnpm pinned but missing", bare: true,
			files: files{"package.json": `{"packageManager": "pnpm@9.1.0-0+sha512.ab", "scripts": {"test": "jest"}}`},
			setup: "npx --yes pnpm@9.1.0-0 install", test: "npx --yes --offline pnpm@9.1.0-0 test",
		},
		{name: "yarn", files: files{"package.json": script, "yarn.lock": ""}, setup: "yarn install --frozen-lockfile", test: "yarn test"},
		{name: "rust workspace", files: files{"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, setup: "cargo fetch", test: "cargo test --workspace --no-fail-fast"},
		{name: "make", files: files{"Makefile": "test := x\nall check: a\n"}, test: "make check"},
	} {
		tree := fstest.MapFS{}
		for name, text := range c.files {
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}
		got := detect(tree, func(string) bool { return !c.bare })
		assert.Equal(t, c.setup, got.SetupCommand, c.name)
		assert.Equal(t, c.test, got.TestCommand, c.name)
		assert.NotContains(t, got.Commands, "*", c.name)
	}
}

func TestEverySuiteRunsAndAnyFailureCounts(t *testing.T) {
	const hostile = "-it's $(here)"
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, hostile), 0o700))
	s := join([]part{{dir: ".", test: "echo one; false"}, {dir: hostile, test: "echo two"}})
	command := exec.CommandContext(t.Context(), "sh", "-c", s.TestCommand)
	command.Dir = dir
	out, err := command.CombinedOutput()
	require.Error(t, err)
	assert.Equal(t, "one\ntwo\n", string(out))
}
