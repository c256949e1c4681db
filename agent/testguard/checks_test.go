package testguard

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/diff"
)

func TestLoosensChecks(t *testing.T) {
	commands := []string{"npm run lint", "mypy app.py", "sh tools/style.sh"}
	edit := func(path, before, after string) diff.File {
		return diff.File{Path: path, Status: diff.Modified, Before: before, After: after, DeletedLines: []string{before}, AddedLines: []string{after}}
	}
	for _, f := range []diff.File{
		edit("web/.eslintignore", "dist", "src"),
		edit("pyproject.toml", "[tool.mypy]\nstrict = true", "[tool.mypy]"),
		edit("package.json", `{"scripts": {"lint": "eslint ."}}`, `{"scripts": {"lint": "true"}}`),
		edit("tools/style.sh", "shfmt -d .", "true"),
		edit("app.py", "x: int = ''", "x: int = ''  # type: ignore"),
		edit("a.go", "f()", "f() //nolint:errcheck"),
		edit("a.ts", "", "// @ts-nocheck"),
	} {
		assert.NotEmpty(t, LoosensChecks(f, commands), f.Path)
		assert.Empty(t, LoosensChecks(f, nil), f.Path)
	}
	for _, f := range []diff.File{
		edit("app.py", "x: int = ''", "x: int = 0"),
		edit("app.py", "import a  # noqa", "import b  # noqa"),
		edit("pyproject.toml", "[project]\nversion = '1'", "[project]\nversion = '2'"),
		edit("package.json", `{"version": "1"}`, `{"version": "2"}`),
	} {
		assert.Empty(t, LoosensChecks(f, commands), f.Path)
	}
}
