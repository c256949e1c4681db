package plain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCommitTextGivesNoOrder(t *testing.T) {
	for _, order := range []string{
		"[skip ci]", "[CI SKIP]", "[no ci]", "[skip actions]", "[actions skip]", "[skip-ci]", "***NO_CI***", "skip-checks: true",
		"Signed-off-by: A <a>", "Ooda-Change: auto/x", "Closes #12", "fixup! Add", "This reverts commit abc.",
	} {
		got := CommitText("Subject\n\n" + order)
		assert.NotContains(t, got, order)
		assert.Equal(t, "Subject\n\n"+order, strings.ReplaceAll(got, "\u200b", ""), "it reads the same")
	}
	for _, text := range []string{"fix(cart): add, not subtract", "[cart] Skip empty lines", "[node] Use items[i]", "Note: it is off-by-one: see"} {
		assert.Equal(t, text, CommitText(text))
	}
}

func TestASubjectKeepsItsScope(t *testing.T) {
	assert.Equal(t, "web-app: add again", CommitSubject("web-app: add again"))
	for _, order := range []string{"web-app: add [skip ci]", "gh-12: add", "Signed-off-by: A", "Ooda-Change: auto/x", "fixup! Add"} {
		assert.Contains(t, CommitSubject(order), "\u200b", order)
	}
}
