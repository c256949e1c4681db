package stack

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChecks(t *testing.T) {
	const ci = ".github/workflows/ci.yml"
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"none is configured": {files{"go.mod": "", "a_test.go": "", "README.md": "go vet"}, nil},
		"go": {
			files{"go.mod": "", ".golangci.yaml": "", ci: "run: go vet ./... && gofmt -l ."},
			[]string{"go vet ./...", "! gofmt -l . 2>&1 | grep .", "golangci-lint run"},
		},
		"python": {
			files{"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\nstrict = true\n[tool.other]\nfiles = []", "src/a.py": "", ".pre-commit-config.yaml": "- id: ruff-format"},
			[]string{"ruff check --no-fix .", "ruff format --check .", "mypy src"},
		},
		"python, named only by CI": {
			files{"setup.py": "", ci: "run: flake8 && mypy . && pyright"},
			[]string{"flake8 --extend-exclude=.venv", "mypy .", "pyright"},
		},
		"a linter that CI does not hold to": {files{"setup.py": "", ci: "run: flake8 . --exit-zero"}, nil},
		"python in a folder": {
			files{"api/pyproject.toml": "[tool.mypy]\nstrict = true\n\nfiles = ['app']", "api/test_a.py": "def test_a(): pass"},
			[]string{"(cd ./api && .venv/bin/mypy)"},
		},
		"scripts": {
			files{"package.json": `{"scripts": {"lint": "eslint .", "typecheck": "tsc", "build": "tsc"}}`, "tsconfig.json": "", "eslint.config.js": ""},
			[]string{"npm run lint", "npm run typecheck"},
		},
		"scripts that edit": {
			files{"package.json": `{"scripts": {"lint": "npm run mend", "mend": "biome lint --write"}}`, "biome.json": ""},
			[]string{"node_modules/.bin/biome ci"},
		},
		"rust": {
			files{"Cargo.toml": "", "rustfmt.toml": "", ci: "cargo clippy -- -D warnings"},
			[]string{"cargo fmt --all --check", "cargo clippy --workspace -- -D warnings"},
		},
		"make": {files{"Makefile": "lint:\n\tshellcheck *.sh\n"}, []string{"make lint"}},
	} {
		got, err := Checks(t.Context(), c.files)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, name)
	}
}
