package contracts

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
)

// Fields are the named figures of a report, on which triggers are tested.
type Fields map[string]Value

// Value is a JSON number, string or boolean. The zero Value is null, which no
// comparison matches. Values compare with ==.
type Value struct {
	kind   kind
	number float64
	text   string // a string, or "true" or "false"
}

type kind int

const (
	null kind = iota
	number
	text
	boolean
)

// Number makes a numeric Value. NaN and the infinities, which JSON lacks, give null.
func Number(n float64) Value {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return Value{}
	}
	return Value{kind: number, number: n}
}

func textValue(s string) Value { return Value{kind: text, text: s} }

func boolValue(b bool) Value { return Value{kind: boolean, text: strconv.FormatBool(b)} }

// String shows the value without quotes.
func (v Value) String() string {
	switch v.kind {
	case null:
		return "null"
	case number:
		return strconv.FormatFloat(v.number, 'f', -1, 64)
	default:
		return v.text
	}
}

// MarshalJSON writes the bare scalar.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.kind {
	case text:
		return json.Marshal(v.text)
	case number:
		return json.Marshal(v.number)
	default:
		return []byte(v.String()), nil
	}
}

// UnmarshalJSON reads a scalar, and refuses a list or an object.
func (v *Value) UnmarshalJSON(data []byte) error {
	var decoded any
	if err := json.Unmarshal(data, &decoded); err != nil {
		return err
	}
	switch scalar := decoded.(type) {
	case nil:
		*v = Value{}
	case float64:
		*v = Number(scalar)
	case string:
		*v = textValue(scalar)
	case bool:
		*v = boolValue(scalar)
	default:
		return errors.New("a field must be a number, a string, true or false")
	}
	return nil
}
