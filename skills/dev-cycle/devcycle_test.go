package devcycle

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/tools"
)

func TestTheFixedPartOfACallIsSmall(t *testing.T) {
	_, system, _ := strings.Cut(string(Contract), "\n---\n")
	definitions, err := json.Marshal(append(tools.Definitions(), Tools()...))
	require.NoError(t, err)
	assert.Less(t, len(system)+len(definitions), 3300, "docs/measurements.md has its size in tokens, which must stay under 900")
}

func TestReadEnding(t *testing.T) {
	const finished = `{"subject": "Add", "body": "It subtracted."}`
	for _, c := range []struct {
		tool, arguments string
		earlier         []string
		notLast         bool
		want            Ending
		refusal         string
	}{
		{tool: finish, arguments: finished, earlier: []string{"Edited."}, want: Ending{Message: Message{"Add", "It subtracted."}}},
		{tool: finish, arguments: `{"subject": "Add\n\nIt subtracted."}`, want: Ending{Message: Message{"Add", "It subtracted."}}},
		{tool: finish, arguments: finished, earlier: []string{"Error: old_string is not in the file"}, refusal: "an earlier call"},
		{tool: finish, arguments: finished, earlier: []string{"Refused: no"}, refusal: "an earlier call"},
		{tool: finish, arguments: finished, earlier: []string{"sed: no such file\n[exit code 2]"}, refusal: "an earlier call"},
		{tool: finish, arguments: finished, earlier: []string{"[the command ran out of time and was stopped after 1s]"}, refusal: "an earlier call"},
		{tool: finish, arguments: finished, earlier: []string{"ok\nError: expected\n[exit code 0]"}, want: Ending{Message: Message{"Add", "It subtracted."}}},
		{tool: finish, arguments: finished, notLast: true, refusal: "last call"},
		{tool: finish, arguments: `{"subject": " ", "body": "x"}`, refusal: "subject"},
		{tool: finish, arguments: `{"subject": ["x"]}`, refusal: "string"},
		{tool: giveUp, arguments: `{"reason": "The test is wrong."}`, notLast: true, want: Ending{GiveUp: "The test is wrong."}},
		{tool: giveUp, arguments: `{}`, refusal: "reason"},
	} {
		got, err := ReadEnding(llm.Call{Name: c.tool, Arguments: json.RawMessage(c.arguments)}, c.earlier, !c.notLast)
		assert.Equal(t, c.want, got, c.arguments)
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal)
		}
	}
}

func TestAMessageLosesNoWordsToItsForm(t *testing.T) {
	long := strings.TrimSpace(strings.Repeat("word ", 30))
	m := NewMessage(long, "- "+long+"\n    "+long)
	assert.LessOrEqual(t, len(m.Subject), subjectBytes)
	assert.Equal(t, 90, strings.Count(m.CommitBody(), "word"))
	for line := range strings.SplitSeq(m.CommitBody(), "\n") {
		assert.True(t, len(line) <= bodyColumns || line == "    "+long, line)
	}
	assert.Equal(t, m, m.With(long), "a repeat adds nothing")
}

func patchOf(name string, lines int) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\nindex 0123..4567 100644\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1 @@\n%s", name, strings.Repeat("+line of "+name+"\n", lines))
}

func TestAGeneratedFileDoesNotPushOutTheCulpritsCode(t *testing.T) {
	text := excerpt(patchOf("a.lock", 9000)+patchOf("b.lock", 9001)+patchOf("cart.go", 3), 2000)
	assert.LessOrEqual(t, len(text), 2000)
	assert.Equal(t, 3, strings.Count(text, "+line of cart.go"))
	assert.Contains(t, text, "Too long to show: b.lock")
	assert.NotContains(t, text, "index 0123")
	assert.Empty(t, excerpt("", 2000))
}

func TestTheMapOpensShallowFoldersFirst(t *testing.T) {
	paths := []string{".github/workflows/ci.yml", "README.md", "src/shop/cart.py", "tests/test_cart.py"}
	assert.Equal(t, "./: .github/ (1), src/ (1), tests/ (1), README.md\nsrc/: shop/ (1)\nsrc/shop/: cart.py\ntests/: test_cart.py\n", fileMap(paths, mapBytes))
	for i := range 20_000 {
		paths = append(paths, fmt.Sprintf("src/gen/%d/file%d.py", i%500, i))
	}
	text := fileMap(paths, mapBytes)
	assert.LessOrEqual(t, len(text), mapBytes)
	assert.Contains(t, text, "gen/ (20000)")
	assert.Contains(t, text, "cart.py")
}

func TestABriefFitsItsRoomAndCutsEvidenceBetweenFailures(t *testing.T) {
	b := Brief{
		Title: "Fix 6 failing tests", Evidence: "At abc: 6 failed.", TestCommand: "go test ./...", Checks: []string{"go vet ./..."}, GuidanceFile: "CLAUDE.md",
		Guidance: strings.Repeat("Be brief. ", 1600), Culprits: []Culprit{{"abc", patchOf("cart.go", 900)}},
		Earlier: Attempt{Why: "It failed.", Patch: patchOf("tax.go", 900), Output: strings.Repeat("x", 6000)}, Paths: []string{"cart.go"},
	}
	for i := range 6 {
		b.Evidence += fmt.Sprintf("\n\nFAIL Test%d\n%s end", i, strings.Repeat("x", 900))
	}
	for room := 2048; room < 60_000; room += 997 {
		text := b.Text(room)
		require.LessOrEqual(t, len(text), room)
		require.Contains(t, text, "FAIL Test0")
		require.Equal(t, strings.Count(text, "FAIL Test"), strings.Count(text, "x end"), "room %d", room)
	}
	for _, part := range []string{"FAIL Test5", "must pass too\n\ngo vet ./...", "+line of cart.go", "+line of tax.go", "## The repository's CLAUDE.md", "./: cart.go"} {
		assert.Contains(t, b.Text(40_000), part)
	}
}

func TestAllowedFollowsThePermissions(t *testing.T) {
	say := func(p config.Permissions) string { return strings.Join(Allowed(p, config.Default(), "make test"), " ") }
	rules := []config.Rule{{Tool: "FileEdit", Action: config.Allow}, {Tool: "Bash", Pattern: "go vet *", Action: config.Allow}, {Tool: "Bash", Pattern: "curl *", Action: config.Deny}}
	text := say(config.Permissions{DefaultMode: config.ModeAsk, Rules: rules})
	for _, part := range []string{"Edits run at once.", "Commands wait for a person, but for `go vet *`", "leave running the tests", "Bash curl *", "no network"} {
		assert.Contains(t, text, part)
	}
	assert.Contains(t, say(config.Permissions{DefaultMode: config.ModeAllow}), "Commands run at once.")
	assert.Contains(t, say(config.Permissions{DefaultMode: config.ModePlan}), "Edits are refused.")
}
