package meter

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"
)

var errTooLarge = errors.New("the reply, or one event of it, is larger than 16 MiB")

// usageReader passes a reply on as it comes, and notes its usage. It has read each
// piece before the agent gets it, so an agent that hangs up at the last event loses us nothing.
type usageReader struct {
	io.ReadCloser
	event   func(*usageReader, gjson.Result) // nil unless it is a stream
	pending []byte

	usage   map[string]json.RawMessage
	ended   bool   // the model has stopped, in chat completions
	final   bool   // usage is that of the whole reply, and not of its start
	failure string // an error that came in place of the rest
	broken  error
}

func (u *usageReader) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.pending = append(u.pending, p[:n]...)
	switch {
	case len(u.pending) > maxBody:
		err = errTooLarge
	case u.event != nil && err == io.EOF:
		u.readLines(len(u.pending))
	case u.event != nil && bytes.IndexByte(p[:n], '\n') >= 0:
		u.readLines(bytes.LastIndexByte(u.pending, '\n') + 1)
	case u.event == nil && err == io.EOF:
		whole := gjson.ParseBytes(u.pending)
		u.take(whole.Get("usage"), true)
		u.noteFailure(whole.Get("error"))
	}
	if err != io.EOF {
		u.broken = err
	}
	return n, err
}

func (u *usageReader) readLines(end int) {
	for line := range bytes.Lines(u.pending[:end]) {
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		switch data = bytes.TrimSpace(data); {
		case !isData:
		case string(data) == "[DONE]":
			u.final = u.final || u.ended
		default:
			event := gjson.ParseBytes(data)
			u.event(u, event)
			u.noteFailure(event.Get("error"))
		}
	}
	u.pending = append(u.pending[:0], u.pending[end:]...)
}

func (u *usageReader) noteFailure(detail gjson.Result) {
	if detail.Type != gjson.Null {
		u.failure = detail.Raw
	}
}

// take lays usage over what is known. A later event may leave out a figure, or give it as null or 0.
func (u *usageReader) take(usage gjson.Result, final bool) {
	if !usage.IsObject() {
		return
	}
	if u.usage == nil {
		u.usage = map[string]json.RawMessage{}
	}
	for name, value := range usage.Map() {
		if value.Type != gjson.Null && (value.Raw != "0" || u.usage[name] == nil) {
			u.usage[name] = json.RawMessage(value.Raw)
		}
	}
	u.final = u.final || final
}

func (u *usageReader) messagesEvent(event gjson.Result) {
	switch event.Get("type").Str {
	case "message_start":
		u.take(event.Get("message.usage"), false)
	case "message_delta":
		u.take(event.Get("usage"), event.Get("delta.stop_reason").Str != "")
	}
}

func (u *usageReader) responsesEvent(event gjson.Result) {
	switch event.Get("type").Str {
	case "response.completed", "response.incomplete", "response.failed":
		u.take(event.Get("response.usage"), true)
		u.noteFailure(event.Get("response.error"))
	case "error":
		u.noteFailure(event)
	}
}

// chatEvent allows for servers that give a running total with each piece.
func (u *usageReader) chatEvent(event gjson.Result) {
	u.ended = u.ended || event.Get("choices.0.finish_reason").Str != ""
	u.take(event.Get("usage"), u.ended)
}

// reported returns the usage of the whole reply, or nil if that never came.
func (u *usageReader) reported() json.RawMessage {
	if !u.final {
		return nil
	}
	usage, _ := json.Marshal(u.usage) // what cannot be encoded is unknown
	return usage
}
