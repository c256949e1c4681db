package skills

import (
	"archive/zip"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
)

func withExamples(t *testing.T, files gittest.Files) *bench {
	b := newBench(t, files)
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

func TestExampleBumpDeps(t *testing.T) {
	b := withExamples(t, gittest.Files{
		"go.mod":  "module example.com/shop\n\ngo 1.21\n\nrequire example.com/tax v1.0.0\n",
		"shop.go": "package shop\n\nimport _ \"example.com/tax\"\n",
	})
	proxy := moduleProxy(t, "example.com/tax", "v1.0.0", "v1.1.0")
	rules := &b.in.Project.Config.Sandbox
	rules.ReadPaths = []string{proxy}
	rules.Env = []string{"GOPROXY=" + (&url.URL{Scheme: "file", Path: proxy}).String(), "GOSUMDB=off", "GOTOOLCHAIN=local"}
	out, err := b.try("bump-deps")
	if err != nil && !errors.As(err, new(*Failure)) && sandbox.Probe(t.Context()).Strength != sandbox.Full {
		t.Skipf("this host's sandbox cannot open the network: %v", err)
	}
	require.NoError(t, err)
	assert.Contains(t, string(out.Patch), "+require example.com/tax v1.1.0\n")
	assert.Contains(t, string(out.Patch), "+example.com/tax v1.1.0 h1:")
}

// moduleProxy lays out a folder from which Go can fetch the versions of one module.
func moduleProxy(t *testing.T, module string, versions ...string) string {
	mod := []byte("module " + module + "\n")
	files := fstest.MapFS{"list": {Data: []byte(strings.Join(versions, "\n"))}}
	for _, version := range versions {
		var zipped strings.Builder
		archive := zip.NewWriter(&zipped)
		for name, text := range map[string][]byte{"go.mod": mod, "tax.go": []byte("package tax\n")} {
			file, err := archive.Create(module + "@" + version + "/" + name)
			require.NoError(t, err)
			_, err = file.Write(text)
			require.NoError(t, err)
		}
		require.NoError(t, archive.Close())
		files[version+".zip"] = &fstest.MapFile{Data: []byte(zipped.String())}
		files[version+".mod"] = &fstest.MapFile{Data: mod}
		files[version+".info"] = &fstest.MapFile{Data: []byte(`{"Version": "` + version + `"}`)}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, module, "@v"), files))
	return dir
}
