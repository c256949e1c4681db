package llm

import (
	"encoding/json"
	"regexp"
)

// redactor removes secrets from text. nil removes none.
type redactor func(string) string

func (r redactor) and(next redactor) redactor {
	return func(s string) string { return next.text(r.text(s)) }
}

func (r redactor) text(s string) string {
	if r == nil {
		return s
	}
	return r(s)
}

var stringLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// json redacts each string of a valid document as decoded, since an escape
// would hide a secret. Strings that hold none keep their exact bytes.
func (r redactor) json(raw json.RawMessage) json.RawMessage {
	return stringLiteral.ReplaceAllFunc(raw, func(literal []byte) []byte {
		s := stringOf(literal)
		if clean := r.text(s); clean != s {
			return encode(clean)
		}
		return literal
	})
}

func (r redactor) answer(a answer) answer {
	a.Text = r.text(a.Text)
	for i, item := range a.Items {
		a.Items[i] = r.json(item)
	}
	return a
}
