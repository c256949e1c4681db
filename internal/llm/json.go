package llm

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// object is a JSON object whose unknown fields must survive a round trip.
type object map[string]json.RawMessage

// encode is for values that cannot fail to encode: strings, numbers, and raw
// JSON that has been through a decoder. It leaves <, > and & as they are.
func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("llm: encoding %T: %v", value, err))
	}
	return bytes.TrimSpace(out.Bytes())
}

// stringOf returns raw's value if it is a JSON string, and "" otherwise.
func stringOf(raw json.RawMessage) string {
	var s string
	_ = json.Unmarshal(raw, &s)
	return s
}

func absent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// digest is a short fingerprint of a list of strings.
func digest(parts ...string) string {
	sum := sha256.Sum256(encode(parts))
	return hex.EncodeToString(sum[:8])
}
