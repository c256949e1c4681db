package operator_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
)

var (
	link        = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	namedPage   = regexp.MustCompile(`[ "](docs/[a-z-]+\.md)`)
	namedTest   = regexp.MustCompile("`(Test[A-Z]\\w+)`")
)

// eachFile visits the files of the source tree that have an extension, but for tests' data.
func eachFile(t *testing.T, extension string, visit func(name, text string)) {
	tree := os.DirFS(e2etest.Root())
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != extension || strings.Contains(name, "testdata/") && path.Base(name) != "README.md" {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		visit(name, string(text))
		return err
	}))
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	anchors, links := map[string]bool{}, map[string][]string{}
	eachFile(t, ".md", func(name, text string) {
		links[name] = matches(link, text)
		for _, title := range matches(heading, text) {
			anchors[name+"#"+strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-")] = true
		}
	})
	require.NotEmpty(t, links["README.md"])
	for page, targets := range links {
		for _, target := range targets {
			file, anchor, _ := strings.Cut(target, "#")
			if file == "" {
				file = path.Base(page)
			}
			file = path.Join(path.Dir(page), file)
			_, err := os.Stat(path.Join(e2etest.Root(), file))
			assert.True(t, err == nil && (anchor == "" || anchors[file+"#"+anchor]), "%s links to %s", page, target)
		}
	}
}

func TestThePagesAndTestsThatAreNamedExist(t *testing.T) {
	var tests strings.Builder
	eachFile(t, ".go", func(name, text string) {
		if strings.HasSuffix(name, "_test.go") {
			tests.WriteString(text)
			return
		}
		for _, page := range matches(namedPage, text) {
			assert.FileExists(t, path.Join(e2etest.Root(), page), "named in %s", name)
		}
	})
	eachFile(t, ".md", func(name, text string) {
		for _, test := range matches(namedTest, text) {
			assert.True(t, strings.Contains(tests.String(), "func "+test+"("), "%s names %s", name, test)
		}
	})
}
