package engine

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
)

func TestEachStageAndTriggerLeadsOneWay(t *testing.T) {
	seen := map[string]bool{}
	for _, row := range transitions {
		for _, stage := range row.from {
			c, key := state.Change{Stage: stage}, fmt.Sprint(stage, row.on)
			advance(&c, row.on)
			assert.Equal(t, row.to, c.Stage, key)
			assert.False(t, seen[key] || stage == state.Done, key)
			seen[key] = true
		}
	}
}

func TestMovesThatMustNeverHappen(t *testing.T) {
	for stage, on := range map[state.Stage]trigger{
		state.Writing: pushed, state.Testing: deployed, state.Starting: merged, state.Deploying: givenUp,
		state.Verifying: closed, state.Reverting: merged, state.Closing: fixNeeded, state.Done: merged,
	} {
		assert.Panics(t, func() { advance(&state.Change{Stage: stage}, on) }, "%s: %s", stage, on)
	}
}

func TestTheManualDrawsTheTable(t *testing.T) {
	diagram, shortcuts := "```mermaid\nstateDiagram-v2\n", "```\n\n| From | When | To |\n|---|---|---|\n"
	for _, row := range transitions {
		if len(row.from) == 0 || len(row.from) > 2 { // so many arrows would hide the usual way
			from := cmp.Or(strings.ReplaceAll(strings.Trim(fmt.Sprint(row.from), "[]"), " ", ", "), "any")
			shortcuts += fmt.Sprintf("| %s | %s | %s |\n", from, row.on, row.to)
			continue
		}
		for _, stage := range row.from {
			diagram += fmt.Sprintf("  %s --> %s: %s\n", cmp.Or(stage, "[*]"), row.to, row.on)
		}
	}
	page, err := os.ReadFile("../../docs/architecture.md")
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(page), diagram+shortcuts+"\n"), "put this in docs/architecture.md:\n%s", diagram+shortcuts)
}

func TestNoOtherFileSetsAStage(t *testing.T) {
	sets := regexp.MustCompile(`(?m)^.*(\.Stage(, [\w.]+)* = |\bStage: +state\.).*$`)
	root := os.DirFS("../..")
	require.NoError(t, fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && name != "agent/engine/lifecycle.go" {
			source, _ := fs.ReadFile(root, name)
			assert.Empty(t, sets.FindString(string(source)), name)
		}
		return err
	}))
}
