package permissions

import (
	"encoding/json"
	"slices"
	"strings"
)

// The wildcards of a compiled pattern; every other element is a literal character.
const (
	anyRun rune = -1 - iota
	anyOne
)

func compile(pattern string) []rune {
	var out []rune
	in := []rune(pattern)
	for i := 0; i < len(in); i++ {
		switch {
		case in[i] == '\\' && i+1 < len(in) && (in[i+1] == '*' || in[i+1] == '?'):
			i++
			out = append(out, in[i])
		case in[i] == '*':
			out = append(out, anyRun)
		case in[i] == '?':
			out = append(out, anyOne)
		default:
			out = append(out, in[i])
		}
	}
	return out
}

// literal returns the pattern that matches text and nothing else.
var literal = strings.NewReplacer("*", `\*`, "?", `\?`).Replace

// match reports whether pattern matches the whole of text. It is no file glob:
// a star crosses slashes and lines, and brackets are only brackets.
func match(pattern, text string) bool {
	pat, in := compile(pattern), []rune(text)
	p, i, star, resume := 0, 0, -1, 0
	for i < len(in) {
		switch {
		case p < len(pat) && pat[p] == anyRun:
			star, resume = p, i
			p++
		case p < len(pat) && (pat[p] == anyOne || pat[p] == in[i]):
			p++
			i++
		case star >= 0:
			resume++
			p, i = star+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pat[p:], func(r rune) bool { return r != anyRun })
}

// matchRule is match, where no pattern matches everything and "go test *" also matches "go test".
func matchRule(pattern, text string) bool {
	bare, open := strings.CutSuffix(pattern, " *")
	return pattern == "" || match(pattern, text) || open && match(bare, text)
}

func matchAny(pattern string, texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return matchRule(pattern, text) })
}

// couldMatch reports whether pattern matches some text that starts with prefix.
func couldMatch(pattern, prefix string) bool {
	pat := compile(pattern)
	for i, r := range []rune(prefix) {
		switch {
		case i == len(pat):
			return strings.TrimSpace(prefix) == pattern
		case pat[i] == anyRun:
			return true
		case pat[i] != anyOne && pat[i] != r:
			return false
		}
	}
	return true
}

// canonicalJSON sorts keys and drops spacing and needless escapes, so that a
// pattern sees one spelling of the same arguments.
func canonicalJSON(input string) string {
	decoder := json.NewDecoder(strings.NewReader(input))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(input)) || decoder.Decode(&value) != nil {
		return input
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return input
	}
	return strings.TrimSpace(out.String())
}
