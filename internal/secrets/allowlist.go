package secrets

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/report"
)

// allowlist is one of a .gitleaks.toml. gitleaks' own reader is not for a
// repository's file: it opens the paths that one names, and panics on a bad pattern.
type allowlist struct {
	Condition, RegexTarget                          string
	TargetRules, Commits, Paths, Regexes, StopWords []string
}

type allowlists []allowlist

// parseAllowlists returns what a .gitleaks.toml allows. One that cannot be read allows nothing.
func parseAllowlists(data []byte) allowlists {
	var file struct {
		Allowlist  allowlist
		Allowlists []allowlist
		Rules      []struct {
			ID         string
			Allowlist  allowlist
			Allowlists []allowlist
		}
		Extend struct{ DisabledRules []string }
	}
	if toml.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &file) != nil {
		return nil
	}
	all := append(allowlists{file.Allowlist}, file.Allowlists...)
	for _, rule := range file.Rules {
		for _, list := range append(rule.Allowlists, rule.Allowlist) {
			list.TargetRules = []string{rule.ID}
			all = append(all, list)
		}
	}
	for _, rule := range file.Extend.DisabledRules {
		all = append(all, allowlist{TargetRules: []string{rule}, Paths: []string{""}})
	}
	return all
}

func (lists allowlists) allow(file string, leak report.Finding) bool {
	return slices.ContainsFunc(lists, func(a allowlist) bool { return a.allows(file, leak) })
}

func (a allowlist) allows(file string, leak report.Finding) bool {
	if len(a.TargetRules) > 0 && !slices.Contains(a.TargetRules, leak.RuleID) {
		return false
	}
	target := leak.Secret
	switch a.RegexTarget {
	case "match":
		target = leak.Match
	case "line":
		target = leak.Line
	}
	var held []bool // for each criterion that it states
	try := func(values []string, holds func(string) bool) {
		if len(values) > 0 {
			held = append(held, slices.ContainsFunc(values, holds))
		}
	}
	try(a.Commits, func(string) bool { return false })
	try(a.Paths, matching(file))
	try(a.Regexes, matching(target))
	try(a.StopWords, func(word string) bool { return strings.Contains(strings.ToLower(leak.Secret), strings.ToLower(word)) })
	all := strings.EqualFold(a.Condition, "and") || a.Condition == "&&"
	return slices.Contains(held, true) && (!all || !slices.Contains(held, false))
}

func matching(text string) func(pattern string) bool {
	return func(pattern string) bool {
		matched, _ := regexp.MatchString(pattern, text) // a bad pattern matches nothing
		return matched
	}
}
