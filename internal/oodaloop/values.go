package oodaloop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/units"
)

// largest keeps every count and amount far from overflow.
const largest = 1e7

// number is a JSON number, or one in quotes.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if text == "null" || text == "" {
		return nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(f) <= largest) {
		return typeError[number](data, fmt.Sprintf("a number up to %.0f", largest))
	}
	*n = number(f)
	return nil
}

// typeError is an error to which package json adds the field's name.
func typeError[T any](data []byte, wanted string) error {
	return &json.UnmarshalTypeError{Value: plain.Line(string(data), 40) + ": it must be " + wanted, Type: reflect.TypeFor[T]()}
}

func (n number) count() int { return int(max(n, 0)) }

func (n number) money() units.Money { return units.USD(float64(max(n, 0))) }

func (n number) confidence(least units.Confidence) units.Confidence {
	return min(max(units.Confidence(math.Round(float64(n)*float64(units.Certain))), least), units.Certain)
}

// text is a JSON string, or any other value as it is written.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	var s string
	if json.Unmarshal(data, &s) != nil {
		s = string(data)
	}
	*t = text(s)
	return nil
}

func (t text) line(limit int) string { return plain.Line(string(t), limit) }

// word is the text as a keyword.
func (t text) word() string { return strings.ToLower(t.line(wordBytes)) }

// timestamp is a time in ISO 8601. One without a zone is in UTC.
type timestamp struct{ at time.Time }

var layouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", "20060102T150405Z0700", time.DateOnly,
}

func (m *timestamp) UnmarshalJSON(data []byte) error {
	written := strings.Replace(strings.Trim(string(data), `"`), " ", "T", 1)
	if written == "null" || written == "" {
		return nil
	}
	for _, layout := range layouts {
		if at, err := time.Parse(layout, written); err == nil {
			m.at = at.UTC()
			return nil
		}
	}
	return typeError[timestamp](data, "a time such as 2026-01-31T09:00:00Z")
}

// by returns the time, or now if it lies ahead: a wrong clock must not hold back the next cycle.
func (m timestamp) by(now time.Time) time.Time {
	if m.at.After(now) {
		return now
	}
	return m.at
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func startsWith(data []byte, c byte) bool { return bytes.HasPrefix(data, []byte{c}) }

// numbers is a map of numbers that may also hold comments and a schema's version.
type numbers map[string]number

func (n *numbers) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	*n = numbers{}
	for key, member := range members {
		var nested struct {
			Score json.RawMessage `json:"score"`
		}
		if startsWith(member, '{') && json.Unmarshal(member, &nested) == nil {
			member = nested.Score
		}
		var value number
		stated := len(member) > 0 && string(member) != "null" && string(member) != `""`
		if stated && !strings.HasPrefix(key, "_") && !strings.HasSuffix(key, "version") && value.UnmarshalJSON(member) == nil {
			(*n)[key] = value
		}
	}
	return nil
}

func last[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }
