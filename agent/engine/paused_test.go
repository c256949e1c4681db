package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
)

func TestAPauseIsToldOnceAndNotByAGlance(t *testing.T) {
	r := newRig()
	r.Policy.Notifies = true
	glanced := *r.State
	PreviewFolder(&glanced, state.FolderStatus{Problem: "line 3"}, time.Now())
	assert.Empty(t, glanced.Outbox)
	for _, problem := range []string{"line 3", "line 4", ""} {
		r.apply(state.Event{Folder: &state.FolderStatus{Problem: problem}})
	}
	assert.Equal(t, []string{"Paused", "Resumed"}, r.notices())
}
