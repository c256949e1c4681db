package safety

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
)

func TestAPathThatDiffersOnlyInLetterCaseNeedsAPerson(t *testing.T) {
	base := []string{"README.md", "docs/Été.md", "lib/a.c", "Lib/b.c"}
	for clash, files := range map[string][]diff.File{
		"readme.md":   {added("readme.md")},
		"Docs":        {added("Docs/new.md"), added("Docs/other.md")},
		"DOCS":        {added("DOCS")},
		"docs/été.md": {added("docs/été.md")},
		"new/A.go":    {added("new/a.go"), added("new/A.go")},
		"Readme.md":   {{Path: "Readme.md", OldPath: "README.md", Status: diff.Renamed}},
		"":            {added("docs/README.md"), added("Lib/c.c"), {Path: "lib/a.c", Status: diff.Modified}},
	} {
		reasons := Review(Facts{Files: files, BasePaths: base}, config.Default())
		if clash == "" {
			assert.Empty(t, reasons)
		} else {
			assert.Equal(t, []string{"Another path differs only in letter case from the new " + clash + "."}, reasons)
		}
	}
}
