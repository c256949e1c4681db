package contracts

import (
	"encoding/json"
	"errors"
	"math"
)

// Fields are the named figures of a report, on which triggers are tested.
type Fields map[string]Value

// Value is a JSON number, string or boolean. The zero Value is null, which no
// comparison matches. Values compare with ==.
type Value struct{ scalar any }

// Number makes a numeric Value. NaN and the infinities, which JSON lacks, give null.
func Number(n float64) Value {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return Value{}
	}
	return Value{n}
}

// MarshalJSON writes the bare scalar.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.scalar) }

// UnmarshalJSON reads a scalar, and refuses a list or an object.
func (v *Value) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == '{' {
		return errors.New("a field must be a number, a string, true or false")
	}
	return json.Unmarshal(data, &v.scalar)
}
