package secrets

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/zricethezav/gitleaks/v8/detect"
)

// blockBytes is how far around its keyword a rule for several lines reaches.
const blockBytes = 1 << 10

// base64Word is the shortest text that is decoded in search of a secret.
var base64Word = run{24, bytesOf([]rune("AZaz09++//"))}

// matches returns where gitleaks' rules find a secret in text. file is its
// name, which a few rules go by, or "".
func matches(file, text string) []span {
	if isProse(text) {
		return nil
	}
	spans := plainMatches(file, text)
	for end := 0; ; {
		skipped := base64Word.find(text[end:])
		if skipped < 0 {
			return spans
		}
		start := end + skipped
		for end = start; end < len(text) && base64Word.class[text[end]]; {
			end++
		}
		if hidesSecret(text[start:end]) {
			spans = append(spans, span{start, end})
		}
	}
}

// isProse reports whether text is too plain for any rule, so that a short
// reason given to `ooda halt` does not wait for the rules to load.
func isProse(text string) bool {
	const shortestSecret = 12
	for word := range strings.FieldsSeq(text) {
		if len(word) >= shortestSecret || strings.ContainsAny(word, ":=") {
			return false
		}
	}
	return true
}

// hidesSecret reports whether word is the base64 of a text with a secret.
func hidesSecret(word string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(word)
	return err == nil && utf8.Valid(decoded) && len(plainMatches("", string(decoded))) > 0
}

// plainMatches asks gitleaks only about what a rule's pattern matches. By itself it runs
// a rule over the whole of a text that has the rule's keyword, which is too slow for a test log.
func plainMatches(file, text string) []span {
	spans := privateKeys(text)
	for r, windows := range rules().windows(file, text) {
		for _, w := range windows {
			if r.needs().find(text[w.start:w.end]) < 0 {
				continue
			}
			for _, m := range r.pattern().FindAllStringIndex(text[w.start:w.end], -1) {
				spans = append(spans, r.confirm(file, text, span{w.start + m[0], w.start + m[1]})...)
			}
		}
	}
	return spans
}

// windows returns, for each rule, the parts of text around its keywords, in order.
func (set ruleSet) windows(file, text string) map[*rule][]span {
	windows := map[*rule][]span{}
	var line span
	for end, k := range set.keywords.candidates(text) {
		r, at := k.rule, end-1
		if end < len(k.text) || !strings.EqualFold(text[end-len(k.text):end], k.text) || r.path != nil && !r.path.MatchString(file) {
			continue
		}
		if at >= line.end {
			line = span{strings.LastIndexByte(text[:at], '\n') + 1, lineEnd(text, at)}
		}
		w := line
		if r.id == genericRule { // whose keywords are everywhere, and start its matches
			w.start = end - len(k.text)
		}
		if r.multiline {
			w = span{max(0, w.start-blockBytes), min(len(text), w.end+blockBytes)}
		} else if line.end-at < nameBytes { // the value may be on the next line
			w.end = lineEnd(text, line.end)
		}
		if n := len(windows[r]); n > 0 && w.start < windows[r][n-1].end {
			windows[r][n-1].end = max(w.end, windows[r][n-1].end)
		} else {
			windows[r] = append(windows[r], w)
		}
	}
	return windows
}

// nameBytes is more than any rule allows between its keyword and the value.
const nameBytes = 32

// lineEnd returns where the line that holds an offset ends, after its line break.
func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// confirm has gitleaks judge a match, by its entropy and allowlists, and returns the secret in it.
func (r *rule) confirm(file, text string, match span) (spans []span) {
	const leadBytes = 64 // for optionalName, which allowlists look at
	start := max(0, match.start-leadBytes)
	start += strings.LastIndexByte(text[start:match.start], '\n') + 1
	fragment := detect.Fragment{Raw: text[start:match.end] + "\n"} //nolint:staticcheck // v8 takes no other type
	if r.path != nil {
		fragment.FilePath = file
	}
	for _, finding := range r.detector().Detect(fragment) {
		// Quotes and escapes stay, so that a line of JSON is still JSON.
		secret := strings.Trim(finding.Secret, `"'\`)
		if i := strings.LastIndex(fragment.Raw, secret); i >= 0 && secret != "" {
			spans = append(spans, span{start + i, min(start+i+len(secret), match.end)})
		}
	}
	return spans
}
