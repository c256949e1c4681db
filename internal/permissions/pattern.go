package permissions

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// anyRun is what a star in a pattern means.
const anyRun = ".*"

// patternPart matches one part of a pattern: an escaped wildcard, or any one character.
var patternPart = regexp.MustCompile(`(?s)\\[*?]|.`)

// translate returns each part of a pattern as a regular expression.
func translate(pattern string) []string {
	parts := patternPart.FindAllString(pattern, -1)
	for i, part := range parts {
		switch part {
		case "*":
			parts[i] = anyRun
		case "?":
			parts[i] = "."
		case `\*`, `\?`: // means the same in a regular expression
		default:
			parts[i] = regexp.QuoteMeta(strings.ToValidUTF8(part, "\uFFFD"))
		}
	}
	return parts
}

func matchParts(parts []string, text string) bool {
	return regexp.MustCompile(`(?s)^` + strings.Join(parts, "") + `$`).MatchString(text)
}

// literal returns the pattern that matches text and nothing else.
var literal = strings.NewReplacer("*", `\*`, "?", `\?`).Replace

// match reports whether pattern matches the whole of text. It is no file glob:
// a star crosses slashes and lines, and brackets are only brackets.
func match(pattern, text string) bool { return matchParts(translate(pattern), text) }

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
	parts := translate(pattern)
	parts = parts[:min(len(parts), utf8.RuneCountInString(prefix))]
	if star := slices.Index(parts, anyRun); star >= 0 {
		parts = parts[:star+1]
	}
	return matchParts(parts, prefix) || strings.TrimSpace(prefix) == pattern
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
	_ = encoder.Encode(value) // what was decoded always encodes
	return strings.TrimSpace(out.String())
}
