package skills

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git/gittest"
)

func withExamples(t *testing.T, files gittest.Files) *fixture {
	b := newFixture(t, files)
	require.NoError(t, os.CopyFS(b.Path("skills"), os.DirFS("../examples/skills")))
	return b
}

func TestExampleFormatCode(t *testing.T) {
	const untidy = "package shop\nvar  X=1\n"
	b := withExamples(t, gittest.Files{"a b.go": untidy, "vendor/v/v.go": untidy, "cart/testdata/bad.go": "not Go"})
	patch := string(b.run("format-code").Patch)
	assert.Contains(t, patch, "+var X = 1\n")
	assert.NotContains(t, patch, "vendor")

	b.Commit("Format", gittest.Files{"a b.go": "package shop\n\nvar X = 1\n"})
	assert.Empty(t, b.run("format-code").Patch)
}

func TestExampleTodoActions(t *testing.T) {
	b := withExamples(t, gittest.Files{"a.go": "package shop // context.TODO() is not one\n"})
	assert.Empty(t, b.run("todo-actions").Report.Findings)

	b.Commit("Leave notes", gittest.Files{
		"cart.go":     "package shop\n\n\t// TODO(ann): quote \"C:\\tmp\" properly\r\n// TODO\n",
		"café/pay.c":  "int x; /* FIXME: rounds down */\n",
		"notes.md":    "# TODO: not code\n",
		"vendor/v.go": "// TODO: not ours\n",
	})
	findings := b.run("todo-actions").Report.Findings
	require.Len(t, findings, 2)
	assert.Equal(t, "rounds down (café/pay.c)", findings[0].Title)
	assert.Equal(t, `quote "C:\tmp" properly (cart.go)`, findings[1].Title)
	assert.Contains(t, findings[1].Detail, "cart.go:3:")

	b.Commit("Leave many", gittest.Files{"many.py": strings.Repeat("# TODO: more\n", 100)})
	report := b.run("todo-actions").Report
	assert.Len(t, report.Findings, 40)
	assert.Equal(t, "TODO and FIXME comments: 102", report.Summary)
}
