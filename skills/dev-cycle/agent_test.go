package devcycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/internal/llm"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

func TestReadAgentEnding(t *testing.T) {
	mended := devcycle.Ending{Message: devcycle.Message{Subject: "Add, not subtract", Body: "The sign was wrong."}}
	for output, want := range map[string]devcycle.Ending{
		"Add, not subtract\n\nThe sign was wrong.\n":                             mended,
		"Let me look.\nFinish: Add, not subtract\n\nThe sign was wrong.":         mended,
		"**Finish:** Add, not subtract\n\nThe sign was wrong.":                   mended,
		"**Finish: Add, not subtract**\n\nThe sign was wrong.":                   mended,
		"Done.\n```\nFinish: Add, not subtract\n\nThe sign was wrong.\n```":      mended,
		"GiveUp: no\nOr rather:\nFinish: Add, not subtract\nThe sign was wrong.": mended,
		"I looked.\nGiveUp: the test is wrong":                                   {GiveUp: "the test is wrong"},
		"GiveUp:":                                                                {GiveUp: "it gave no reason"},
		"":                                                                       {},
	} {
		got, _ := devcycle.ReadAgentEnding(output)
		assert.Equal(t, want, got, output)
	}
}

func TestAnAgentIsToldAllThatWasSaid(t *testing.T) {
	prompt := devcycle.AgentPrompt("Be careful.", "## Your task\n\nMend it", []llm.Said{{Text: "Mended.", ByAuthor: true}, {Text: "It is still red."}}, false)
	assert.Regexp(t, `(?s)^Be careful.*Mend it.*Mended\..*What to do now\s+It is still red`, prompt)
	assert.NotContains(t, prompt, "interrupted")
	_, marked := devcycle.ReadAgentEnding(prompt)
	assert.False(t, marked, "an agent that echoes its prompt has not given up")
}
