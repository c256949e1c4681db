package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/ooda/ooda/agent/plain"
)

// maxUnknown bounds the search for what each unknown key meant.
const maxUnknown = 100

// Keys lists every dotted key of a struct type, each before those below it.
func Keys(t reflect.Type) []string { return keysBelow("", t) }

func keysBelow(parent string, t reflect.Type) (keys []string) {
	switch t.Kind() {
	case reflect.Pointer:
		return keysBelow(parent, t.Elem())
	case reflect.Map, reflect.Slice:
		return keysBelow(join(parent, "*"), t.Elem())
	case reflect.Struct:
		for _, field := range fieldsOf(t) {
			key := join(parent, keyOf(field))
			keys = append(append(keys, key), keysBelow(key, field.Type)...)
		}
	}
	return keys
}

// unknownKey deals with a key that its struct lacks.
func (b *binder) unknownKey(node Node, parent place) {
	here := parent.member(node.Key, node.Key, "")
	if remedy, refused := b.Refused[here.pattern]; refused {
		if empty := len(node.Children) == 0 && node.Text == ""; node.Stated() && !empty {
			b.fault(node, here, "is not supported, and ignoring it would be unsafe: "+remedy)
		}
		return
	}
	if slices.Contains(b.Unused, here.pattern) {
		if !slices.Contains(b.result.Unused, here.pattern) {
			b.result.Unused = append(b.result.Unused, here.pattern)
		}
		return
	}
	if b.unknown++; b.unknown > maxUnknown {
		if b.unknown == maxUnknown+1 {
			b.fault(node, here, fmt.Sprintf("is one of more than %d unknown keys: remove them", maxUnknown))
		}
		return
	}
	meant, serious := b.guess(node, parent.pattern)
	if serious {
		b.fault(node, here, "is not a known key; did you mean "+meant+"?")
		return
	}
	problem := "is not a known key and is ignored; the nearest is " + meant
	b.result.Warnings = append(b.result.Warnings, Fault{Key: here.key, Line: node.Line, Problem: problem})
}

// guess finds the known key that an unknown one stands for. It is serious when
// that is a sibling in another spelling, or a guarded key misspelt or misplaced.
func (b *binder) guess(node Node, parent string) (meant string, serious bool) {
	name := plain.Clip(node.Key, 80)
	var misspelt, elsewhere, siblings []string
	for _, key := range Keys(b.root) {
		switch section, leaf := split(key); {
		case section != parent:
			if b.guards(key) && misplaced(node, name, key) {
				elsewhere = append(elsewhere, key)
			}
		case fold(name) == fold(leaf), b.guards(key) && Near(name, leaf):
			misspelt = append(misspelt, key)
		default:
			siblings = append(siblings, key)
		}
	}
	switch {
	case len(misspelt) > 0:
		return nearest(name, misspelt), true
	case len(elsewhere) > 0:
		return nearest(name, elsewhere) + ", with each part of that key nested in the one before", true
	default:
		return nearest(name, siblings), false
	}
}

func nearest(name string, keys []string) string {
	distance := func(key string) int {
		_, leaf := split(key)
		return levenshtein.ComputeDistance(fold(name), fold(leaf))
	}
	return slices.MinFunc(keys, func(a, b string) int { return distance(a) - distance(b) })
}

// misplaced reports whether an unknown key is the given one in the wrong object,
// or with its dots written out, or an object that directly holds such a key.
func misplaced(node Node, name, key string) bool {
	_, leaf := split(key)
	if fold(name) == fold(key) {
		return true
	}
	if !strings.Contains(leaf, "_") { // one plain word, such as "enabled", could mean anything
		return false
	}
	_, last := split(name)
	return Typo(last, leaf) || node.Find(leaf).Stated()
}

func (b *binder) guards(key string) bool {
	return slices.ContainsFunc(b.Guarded, func(guarded string) bool {
		return key == guarded || strings.HasPrefix(key, guarded+".")
	})
}

func split(key string) (section, leaf string) {
	i := strings.LastIndexByte(key, '.')
	return key[:max(i, 0)], key[i+1:]
}

// Near reports whether name is a Typo of known, or known with its start or its end left off.
func Near(name, known string) bool {
	const telling = 5 // a shorter part is in too many words
	return Typo(name, known) || len(fold(name)) >= telling && strings.Contains(fold(known), fold(name))
}

// Typo reports whether name is known but for letter case, separators and a slip or two.
func Typo(name, known string) bool {
	name, known = fold(name), fold(known)
	switch {
	case len(name) > len(known)+2, len(name) < len(known)-2:
		return false
	case len(known) <= 4: // two edits turn one short word into another, so allow only a swap
		return levenshtein.ComputeDistance(name, known) <= 1 || slices.Equal(letters(name), letters(known))
	default:
		return levenshtein.ComputeDistance(name, known) <= 2
	}
}

func letters(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }

// fold drops what differs between snake_case, camelCase and kebab-case.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}
