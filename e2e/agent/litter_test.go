package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestTheOutputOfATestRunIsNotMergedUnseen(t *testing.T) {
	t.Parallel()
	files := e2etest.Shop(e2etest.Sound)
	files["test.sh"] = "echo ran > out.log\n" + files["test.sh"]
	s := newScene(t, "allow", files)
	s.assign(llmtest.New(t, e2etest.Bash("cp README.md copy.md; sh test.sh"), llmtest.Say("Done.")))
	s.Up()

	summary := s.question(state.ApproveMerge).Summary
	assert.Contains(t, summary, "It adds out.log")
	assert.NotContains(t, summary, "copy.md")
}
