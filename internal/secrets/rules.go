package secrets

import (
	"maps"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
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
	// keywordSuffix is the length of all but a few of the shortest keywords.
	keywordSuffix = 3
)

// ruleSet is gitleaks' default rules. Compiled all at once they take tens of
// megabytes, so each is compiled when a text first has one of its keywords.
type ruleSet struct {
	keywords index[keyword]
	detector func() *detect.Detector // of every rule
}

type keyword struct {
	text string
	rule *rule
}

type rule struct {
	id        string
	multiline bool
	path      *regexp.Regexp // of the files that it is for, or nil for any text
	needs     func() *run
	pattern   func() *regexp.Regexp
	detector  func() *detect.Detector // of this rule alone
}

// rules loads on first use, since most commands never need it.
var rules = sync.OnceValue(func() ruleSet {
	logging.Logger = zerolog.Nop()
	var file config.ViperConfig
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &file); err != nil {
		panic(err) // the rules are compiled in
	}
	allowlists := sync.OnceValue(func() []*config.Allowlist {
		global := file
		global.Rules = nil
		return translate(global).Allowlists
	})
	set := ruleSet{keywords: newIndex[keyword](keywordSuffix)}
	var all []func() config.Config
	for i, source := range file.Rules {
		compiled := sync.OnceValue(func() config.Config { return translate(config.ViperConfig{Rules: file.Rules[i : i+1]}) })
		all = append(all, compiled)
		if source.Regex == "" || source.ID == privateKeyRule {
			continue
		}
		pattern := strings.ReplaceAll(source.Regex, optionalName, "")
		r := &rule{
			id: source.ID, multiline: strings.Contains(pattern, `(?s:`) || strings.Contains(pattern, `[\r\n]`),
			needs:    sync.OnceValue(func() *run { return new(neededRun(must(syntax.Parse(pattern, syntax.Perl)))) }),
			pattern:  sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) }),
			detector: sync.OnceValue(func() *detect.Detector { return newDetector(allowlists(), compiled) }),
		}
		if source.Path != "" {
			r.path = regexp.MustCompile(source.Path)
		}
		for _, text := range source.Keywords {
			set.keywords.add(text, keyword{text, r})
		}
	}
	set.detector = sync.OnceValue(func() *detect.Detector { return newDetector(allowlists(), all...) })
	return set
})

// translate compiles a part of the rules, once. It keeps the stop words from
// gitleaks until after that, which then tries each in turn: its tree of them takes 11 MB.
func translate(part config.ViperConfig) config.Config {
	stopWords := map[string][][]string{}
	for _, r := range part.Rules {
		for _, list := range r.Allowlists {
			stopWords[r.ID], list.StopWords = append(stopWords[r.ID], list.StopWords), nil
		}
	}
	compiled := must(part.Translate())
	for id, lists := range stopWords {
		for i, words := range lists {
			compiled.Rules[id].Allowlists[i].StopWords = words
		}
	}
	return compiled
}

func newDetector(allowlists []*config.Allowlist, parts ...func() config.Config) *detect.Detector {
	whole := config.Config{Rules: map[string]config.Rule{}, Keywords: map[string]struct{}{}, Allowlists: allowlists}
	for _, part := range parts {
		maps.Copy(whole.Rules, part().Rules)
		maps.Copy(whole.Keywords, part().Keywords)
	}
	detector := detect.NewDetector(whole)
	// Whoever wrote a text gets no say in what is scanned.
	detector.IgnoreGitleaksAllow = true
	detector.MaxDecodeDepth = 2
	return detector
}

// must is for errors in the rules, which are compiled in.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
