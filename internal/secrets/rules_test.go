package secrets

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
	"pgregory.net/rapid"
)

func describe(lists []*config.Allowlist) (text string) {
	for _, a := range lists {
		text += fmt.Sprintln(a.MatchCondition, a.RegexTarget, a.Commits, a.Paths, a.Regexes, slices.Compact(slices.Sorted(slices.Values(a.StopWords))))
	}
	return text
}

func allRules() map[string]*rule {
	all := map[string]*rule{}
	for _, keywords := range rules().keywords.bySuffix {
		for _, k := range keywords {
			all[k.rule.id] = k.rule
		}
	}
	return all
}

func TestTheRulesAreThoseThatGitleaksLoads(t *testing.T) {
	ours, indexed := rules().detector().Config, allRules()
	theirs, err := detect.NewDetectorDefaultConfig()
	require.NoError(t, err)
	assert.Equal(t, theirs.Config.Keywords, ours.Keywords)
	assert.Equal(t, describe(theirs.Config.Allowlists), describe(ours.Allowlists))
	require.Len(t, ours.Rules, len(theirs.Config.Rules))
	for id, want := range theirs.Config.Rules {
		got := ours.Rules[id]
		assert.Equal(t, describe(want.Allowlists), describe(got.Allowlists), id)
		assert.Equal(t, fmt.Sprint(want.Regex, want.Path, want.Entropy, want.SecretGroup), fmt.Sprint(got.Regex, got.Path, got.Entropy, got.SecretGroup), id)
		assert.Empty(t, want.RequiredRules, "%s could not be compiled alone", id)
		assert.True(t, indexed[id] != nil || want.Regex == nil || id == privateKeyRule, "%s has no keyword", id)
	}
}

func TestNoMatchOfARuleIsPassedOver(t *testing.T) {
	for id, r := range allRules() {
		pattern := strings.ReplaceAll(r.pattern().String(), `\b`, "") // the generator knows no boundaries
		for seed := range 3 {
			text := rapid.StringMatching(pattern).Example(seed)
			assert.GreaterOrEqual(t, r.needs().find(text), 0, "%s in %q", id, text)
		}
	}
}

func TestTheGenericRuleStartsAtAKeyword(t *testing.T) {
	generic := allRules()[genericRule]
	for seed := range 50 {
		text := rapid.StringMatching(generic.pattern().String()).Filter(func(s string) bool { return !strings.ContainsAny(s, "\u017f\u212a") }).Example(seed)
		windows := rules().windows("", text)[generic]
		require.NotEmpty(t, windows, text)
		assert.Zero(t, windows[0].start, text)
	}
}

func TestARunIsFoundWhereItStarts(t *testing.T) {
	needed := neededRun(must(syntax.Parse(`x(?:[0-9]{4}|[a-cé]{3,})`, syntax.Perl)))
	for text, want := range map[string]int{"": -1, "12 ab-c1": -1, "1a2": 0, "12 -abcabc": 4, "zaé": 1} {
		assert.Equal(t, want, needed.find(text), text)
	}
}

func TestAKeywordIsFoundAtEitherEndInAnyCase(t *testing.T) {
	token := "SK" + noise("twilio")[:32] // its keyword has two letters
	for _, text := range []string{token, "\xff" + token, token + "\n"} {
		assert.Equal(t, strings.Replace(text, token, Mask, 1), New(nil).Redact(text))
	}
}

func TestMapStringsChangesOnlyValues(t *testing.T) {
	const document = `{"a" : "a", "b\\": ["\u0061\"", "\u0062\\", "", 1, {"a":"a:"}]}`
	mapped := MapStrings([]byte(document), func(s string) string { return strings.ReplaceAll(s, "a", "z") })
	assert.Equal(t, `{"a" : "z", "b\\": ["z\"", "\u0062\\", "", 1, {"a":"z:"}]}`, string(mapped))
}
