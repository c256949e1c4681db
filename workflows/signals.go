package workflows

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/agent/state"
)

// signalKind is one kind of signal, and how its payload becomes an event. Payloads
// are taken raw, because the SDK silently drops one that does not decode.
type signalKind struct {
	name  string
	event func(payload []byte) state.Event
}

// signalKinds are read in this order, so when it cannot be told whether a halt or a resume came last, the halt stands.
var signalKinds = []signalKind{
	{SignalResume, func([]byte) state.Event { return state.Event{Resume: true} }},
	{SignalHalt, func(data []byte) state.Event { return state.Event{Halt: new(fieldsOf(data).Reason)} }},
	{signalProgress, func(data []byte) state.Event { return state.Event{Progress: decode[state.Change](data)} }},
	{SignalLost, func(data []byte) state.Event { return state.Event{Lost: fieldsOf(data).ID} }}, // after its last report
	{signalSearch, func(data []byte) state.Event { return state.Event{Searched: decode[state.SearchProgress](data)} }},
	{SignalTask, func(data []byte) state.Event { return state.Event{Task: new(fieldsOf(data).Text)} }},
	{SignalReject, func(data []byte) state.Event { return state.Event{Answer: answerOf(data, false)} }},
	{SignalRevise, func(data []byte) state.Event { return state.Event{Revise: revisionOf(data)} }}, // before a yes to the same head
	{SignalApprove, func(data []byte) state.Event { return state.Event{Answer: answerOf(data, true)} }},
	{SignalCascade, func(data []byte) state.Event { return state.Event{Cascade: decode[state.Cascade](data)} }},
	{SignalRollback, func(data []byte) state.Event { return state.Event{Rollback: decode[int](data)} }},
	{SignalRevert, func(data []byte) state.Event { return state.Event{Revert: revertOf(data)} }},
	{SignalRecheck, func(data []byte) state.Event { return state.Event{Recheck: new(fieldsOf(data).ID)} }},
	{SignalWake, func([]byte) state.Event { return state.Event{Woken: true} }},
	{SignalLook, func([]byte) state.Event { return state.Event{} }},
}

type inbox struct {
	signalKind
	channel workflow.ReceiveChannel
}

func (p *project) listen(ctx workflow.Context) {
	for _, kind := range signalKinds {
		p.inboxes = append(p.inboxes, inbox{kind, workflow.GetSignalChannel(ctx, kind.name)})
	}
}

// receive applies every signal and finished background activity that is waiting.
func (p *project) receive(ctx workflow.Context) {
	for _, in := range p.inboxes {
		for p.read(ctx, in) {
			continue
		}
	}
	p.finishBackground(ctx)
}

func (p *project) read(ctx workflow.Context, in inbox) bool {
	var raw converter.RawValue
	if !in.channel.ReceiveAsync(&raw) {
		return false
	}
	p.State.Position.Read[in.name]++
	p.apply(ctx, in.event(raw.Payload().GetData()))
	return true
}

func (p *project) unread() bool {
	for _, in := range p.inboxes {
		if in.channel.Len() > 0 {
			return true
		}
	}
	return false
}

// decode returns what a payload holds. One that does not fit gives the zero
// value, which the engine refuses with a note.
//
//workflowcheck:ignore decoding JSON is deterministic
func decode[T any](data []byte) *T {
	var value T
	if json.Unmarshal(data, &value) != nil {
		return new(T)
	}
	return &value
}

// signalFields is what a person may put in a signal.
type signalFields struct {
	ID      string `json:"id"`
	By      string `json:"by"`
	Reason  string `json:"reason"`
	Text    string `json:"text"`
	Request string `json:"request"`
}

// fieldsOf reads an object, or else takes the whole payload as the one thing that the signal needs.
func fieldsOf(data []byte) signalFields {
	data = bytes.TrimSpace(data)
	if bytes.HasPrefix(data, []byte("{")) {
		return *decode[signalFields](data)
	}
	text := *decode[string](data)
	if !bytes.HasPrefix(data, []byte(`"`)) && string(data) != "null" {
		text = cmp.Or(text, string(data))
	}
	return signalFields{ID: text, Reason: text, Text: text}
}

func answerOf(data []byte, approved bool) *state.Answer {
	w := fieldsOf(data)
	if w.Reason == w.ID {
		w.Reason = ""
	}
	return &state.Answer{ID: strings.TrimSpace(w.ID), Approved: approved, By: w.By, Reason: w.Reason, Request: w.Request}
}

// revisionOf takes only an object, since it needs both an id and a text.
func revisionOf(data []byte) *state.Answer {
	w := decode[signalFields](data)
	return &state.Answer{ID: strings.TrimSpace(w.ID), By: w.By, Reason: w.Text, Request: w.Request}
}

func revertOf(data []byte) *state.RevertRequest {
	r := decode[state.RevertRequest](data)
	r.ID = strings.TrimSpace(fieldsOf(data).ID)
	return r
}
