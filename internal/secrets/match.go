package secrets

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/rs/zerolog"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/logging"
)

const (
	// privateKeyRule is replaced by privateKeys, which also finds a part of a key.
	privateKeyRule = "private-key"
	// optionalName starts many rules. It decides nothing, and takes most of their time.
	optionalName = `[\w.-]{0,50}?`
	// blockBytes is how far around its keyword a rule for several lines reaches.
	blockBytes = 1 << 10
)

// ruleSet is gitleaks' default rules. Its detector runs a rule over the whole
// of a text that has the rule's keyword, which is too slow for a test log, so
// it is only asked about the lines that a rule's pattern matches.
type ruleSet struct {
	detector  *detect.Detector
	keywords  *ahocorasick.Trie
	byKeyword [][]*rule // by the keyword's number in the trie
}

type rule struct {
	config.Rule
	pattern   func() *regexp.Regexp
	multiline bool
}

// rules loads on first use, since most commands never need it.
var rules = sync.OnceValue(func() ruleSet {
	logging.Logger = zerolog.Nop()
	detector, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		panic(err) // the rules are compiled in
	}
	// Whoever wrote a text gets no say in what is scanned.
	detector.IgnoreGitleaksAllow = true
	detector.MaxDecodeDepth = 2

	set := ruleSet{detector: detector}
	var keywords []string
	for _, r := range detector.Config.GetOrderedRules() {
		if r.Regex == nil || r.RuleID == privateKeyRule {
			continue
		}
		source := r.Regex.String()
		indexed := &rule{
			Rule:      r,
			pattern:   sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.ReplaceAll(source, optionalName, "")) }),
			multiline: strings.Contains(source, `(?s:`) || strings.Contains(source, `[\r\n]`),
		}
		for _, keyword := range r.Keywords {
			if !slices.Contains(keywords, keyword) {
				keywords, set.byKeyword = append(keywords, keyword), append(set.byKeyword, nil)
			}
			i := slices.Index(keywords, keyword)
			set.byKeyword[i] = append(set.byKeyword[i], indexed)
		}
	}
	set.keywords = ahocorasick.NewTrieBuilder().AddStrings(keywords).Build()
	return set
})

// matches returns where gitleaks' rules find a secret in text. file is its
// name, which a few rules go by, or "".
func matches(file, text string) []span {
	if isProse(text) {
		return nil
	}
	spans := plainMatches(file, text)
	done := 0
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isBase64(r) }) {
		done += strings.Index(text[done:], word) + len(word)
		if hidesSecret(word) {
			spans = append(spans, span{done - len(word), done})
		}
	}
	return spans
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

func isBase64(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '+' || r == '/')
}

// hidesSecret reports whether word is the base64 of a text with a secret.
func hidesSecret(word string) bool {
	const shortest = 24
	if len(word) < shortest {
		return false
	}
	decoded, err := base64.RawStdEncoding.DecodeString(word)
	return err == nil && utf8.Valid(decoded) && len(plainMatches("", string(decoded))) > 0
}

func plainMatches(file, text string) []span {
	set, spans := rules(), privateKeys(text)
	for r, windows := range set.windows(file, text) {
		for _, w := range windows {
			for _, m := range r.pattern().FindAllStringIndex(text[w.start:w.end], -1) {
				spans = append(spans, set.confirm(r, file, text, span{w.start + m[0], w.start + m[1]})...)
			}
		}
	}
	return spans
}

// windows returns, for each rule, the parts of text around its keywords, in order.
func (set ruleSet) windows(file, text string) map[*rule][]span {
	lower := []byte(text)
	for i, c := range lower { // bytes.ToLower may change a text's length
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	windows := map[*rule][]span{}
	var line span
	set.keywords.Walk(lower, func(last, _, keyword int64) bool {
		at := int(last)
		if at >= line.end {
			line = span{strings.LastIndexByte(text[:at], '\n') + 1, lineEnd(text, at)}
		}
		for _, r := range set.byKeyword[keyword] {
			if r.Path != nil && !r.Path.MatchString(file) {
				continue
			}
			w := line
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
		return true
	})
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
func (set ruleSet) confirm(r *rule, file, text string, match span) (spans []span) {
	const leadBytes = 64 // for optionalName, which allowlists look at
	start := max(0, match.start-leadBytes)
	start += strings.LastIndexByte(text[start:match.start], '\n') + 1
	fragment := detect.Fragment{Raw: text[start:match.end] + "\n"} //nolint:staticcheck // v8 takes no other type
	if r.Path != nil {
		fragment.FilePath = file
	}
	for _, finding := range set.detector.Detect(fragment) {
		// Quotes and escapes stay, so that a line of JSON is still JSON.
		secret := strings.Trim(finding.Secret, `"'\`)
		if i := strings.LastIndex(fragment.Raw, secret); i >= 0 && secret != "" && finding.RuleID != privateKeyRule {
			spans = append(spans, span{start + i, min(start+i+len(secret), match.end)})
		}
	}
	return spans
}
