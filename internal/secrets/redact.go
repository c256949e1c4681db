package secrets

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Mask stands for a secret. Its doubled brackets tell it from the "[redacted]"
// that many projects' own code prints.
const Mask = "[[redacted]]"

// Redact masks in text every held value, also where it is quoted or encoded as
// base64, hex or part of a URL, and whatever gitleaks' rules match. Lines keep
// their numbers. Redact before cutting text short: half a value is not recognised.
func (v *Vault) Redact(text string) string {
	return cover(text, append(v.findHeld(text), matches("", text)...))
}

// RedactHeld masks the held values alone, for text that must not be altered on a guess.
func (v *Vault) RedactHeld(text string) string { return cover(text, v.findHeld(text)) }

// RedactTracked is Redact that also masks what Track has found, which no rule
// would recognise once a command has cut it from its name or from the rest of its key.
func (v *Vault) RedactTracked(text string) string { return cover(text, v.findAll(text)) }

func (v *Vault) findAll(text string) []span {
	v.mu.RLock()
	tracked := v.tracked.find(text)
	v.mu.RUnlock()
	return slices.Concat(tracked, v.findHeld(text), matches("", text))
}

// RedactJSON masks the strings of a JSON document, each on its own, so that a
// field's name makes no secret of its value. A string without a space may be an
// id or a hash, and loses only held values.
func (v *Vault) RedactJSON(document []byte) []byte {
	return MapStrings(document, func(s string) string {
		if strings.ContainsAny(s, " \n") {
			return v.Redact(s)
		}
		return v.RedactHeld(s)
	})
}

// Redacted returns a copy of a value, by way of its JSON, with its strings masked as RedactJSON does.
func Redacted[T any](v *Vault, value T) (clean T, err error) {
	document, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(v.RedactJSON(document), &clean)
	}
	return clean, err
}

// MapStrings passes each string value of a valid JSON document through change,
// decoded, since an escape would hide a secret. All else keeps its exact bytes.
func MapStrings(document []byte, change func(string) string) []byte {
	mapped, rest := slices.Grow([]byte(nil), len(document)), string(document)
	for {
		start := strings.IndexByte(rest, '"')
		if start < 0 {
			return append(mapped, rest...)
		}
		literal := gjson.Parse(rest[start:])
		mapped, rest = append(mapped, rest[:start]...), rest[start+len(literal.Raw):]
		if isKey := strings.HasPrefix(strings.TrimLeft(rest, " \t\r\n"), ":"); !isKey {
			if changed := change(literal.Str); changed != literal.Str {
				encoded, _ := json.Marshal(changed) // a string always encodes
				literal.Raw = string(encoded)
			}
		}
		mapped = append(mapped, literal.Raw...)
	}
}

// maxTracked bounds the memory that a repository full of keys can take.
const maxTracked = 200_000

// Tracked reports whether Track has been given a git object.
func (v *Vault) Tracked(id string) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.objects[id]
}

// Track remembers the secrets in one of the repository's files, for RedactTracked.
// They are the repository's own, so they block no diff.
func (v *Vault) Track(id, file, text string) {
	spans := matches(file, text)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.objects[id] = true
	for _, s := range spans {
		if s.end-s.start >= minLength && v.tracked.size() < maxTracked {
			v.tracked.add(strings.Clone(text[s.start:s.end]))
		}
	}
}
