package permissions

import (
	"slices"

	"github.com/ooda/ooda/agent/config"
)

// RulesFor returns the narrowest allow rules under which this call would no
// longer ask: one exact pattern for each part that asks now. It returns none
// for a call that does not ask, or that no pattern can allow.
func RulesFor(p config.Permissions, tool, input string) []config.Rule {
	pol := policyFor(p, tool)
	if pol.judge(input).Action != Ask {
		return nil
	}
	var rules []config.Rule
	for _, text := range pol.asking(input) {
		rule := config.Rule{Tool: literal(tool), Pattern: literal(text), Action: Allow}
		if text != "" && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	pol.rules = append(pol.rules, rules...)
	if pol.judge(input).Action != Allow {
		return nil
	}
	return rules
}

// asking lists the parts of a call that need approval, as patterns see them.
func (p policy) asking(input string) []string {
	switch p.kind {
	case shell:
		var texts []string
		for _, c := range parse(input).commands {
			if p.judgeCommand(c).Action == Ask {
				texts = append(texts, c.String())
			}
		}
		return texts
	case reading, editing:
		return []string{CleanPath(input)}
	default:
		return []string{canonicalJSON(input)}
	}
}
