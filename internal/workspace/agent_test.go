package workspace_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
)

func TestWhatWasTakenOutComesBackBesideWhatWasWritten(t *testing.T) {
	f := open(t, gittest.Files{".tool/kept": "old\n", ".tool/edited": "old\n", "tool.json": "{}\n", "main.c": "\n"}, nil)
	f.prepare(workspace.Source{Editing: true})
	putBack, err := f.Without([]string{".tool", "tool.json", "absent"})
	require.NoError(t, err)
	assert.Equal(t, ".git\nmain.c", strings.TrimSpace(f.sh("ls -A; mkdir .tool; echo new > .tool/edited")))

	require.NoError(t, putBack())
	assert.Equal(t, "M .tool/edited", strings.TrimSpace(f.sh("git status --short")))
}
