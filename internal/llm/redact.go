package llm

import (
	"encoding/json"

	"github.com/ooda/ooda/internal/secrets"
)

// redactor removes secrets from text. nil removes none.
type redactor func(string) string

func (r redactor) text(s string) string {
	if r == nil {
		return s
	}
	return r(s)
}

func (r redactor) json(raw json.RawMessage) json.RawMessage { return secrets.MapStrings(raw, r.text) }

func (r redactor) answer(a answer) answer {
	a.Text = r.text(a.Text)
	for i, item := range a.Items {
		a.Items[i] = r.json(item)
	}
	return a
}
