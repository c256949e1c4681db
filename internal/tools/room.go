package tools

import (
	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
)

const (
	minRoom = 2 << 10
	maxRoom = 32 << 10
	// noteBytes is kept free in a result for our own lines, such as where a page ends.
	noteBytes = 400
)

// Room returns the most bytes that a call's result may have, if the turn's earlier results
// took used bytes and calls are left, this one included. A turn's results get under a quarter
// of the prompt, which they keep beside the longest brief, so none is cut on its way to the model.
func Room(cfg config.LLM, used, calls int) int {
	return min(max((llm.PromptBudget(cfg)*2/9-used)/max(calls, 1), minRoom), maxRoom)
}
