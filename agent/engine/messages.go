package engine

import (
	"fmt"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// did adds a line to the running cycle's card.
func (p update) did(format string, args ...any) {
	if p.Running != nil {
		p.Running.Did = push(p.Running.Did, plain.JSONLine(fmt.Sprintf(format, args...), DetailBytes/2), keptLines)
	}
}

// learn adds a line to the next card.
func (p update) learn(line string) {
	p.Learned = push(p.Learned, plain.JSONLine(line, DetailBytes/2), keptLines)
}

// NoteAbout returns the About of the note that answers a signal with this id.
func NoteAbout(id string) string { return plain.JSONLine(id, TitleBytes) }

// note tells the operator that a signal took effect.
func (p update) note(about, format string, args ...any) {
	p.Serial++
	text := plain.JSONLine(fmt.Sprintf(format, args...), DetailBytes)
	p.Notes = lastFitting(append(p.Notes, state.Note{Serial: p.Serial, At: p.now, About: NoteAbout(about), Text: text}), noteLimit)
}

// refuse tells the operator that a signal did not.
func (p update) refuse(about, format string, args ...any) {
	p.note(about, format, args...)
	p.Notes[len(p.Notes)-1].Refused = true
}

// record puts an entry into the journal, at the next save.
func (p update) record(e state.Entry) { p.Journal = push(p.Journal, e, keptEntries) }

// replyTo marks the last note as the answer to one sender's request.
func (p update) replyTo(request string) {
	p.Notes[len(p.Notes)-1].Request = plain.JSONLine(request, nameBytes/2)
}
