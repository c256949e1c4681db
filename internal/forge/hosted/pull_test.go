package hosted

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/internal/forge"
)

func TestOnlyOurHeadMergedIntoTheDefaultBranchHasLanded(t *testing.T) {
	for name, c := range map[string]struct {
		pr   Pull
		want forge.Outcome
	}{
		"open":                       {Pull{Open: true, Head: "ours", Base: "main"}, ""},
		"merged":                     {Pull{Merged: true, Head: "ours", Base: "main"}, forge.Landed},
		"merged into another branch": {Pull{Merged: true, Head: "ours", Base: "release"}, forge.Moved},
		"merged with another head":   {Pull{Merged: true, Head: "theirs", Base: "main"}, forge.Moved},
		"closed":                     {Pull{Head: "ours", Base: "main"}, forge.Moved},
	} {
		result, settled := c.pr.Settled("ours", forge.Branch{Name: "main"})
		assert.Equal(t, c.want, result.Outcome, name)
		assert.Equal(t, c.want != "", settled, name)
	}
}
