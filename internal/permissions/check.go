// Package permissions decides whether a tool call may run. It is pure: it
// judges text, and runs and reads nothing. It is a policy and not a boundary:
// what an allowed program then does is for the sandbox to confine.
package permissions

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
)

// The answers of a Verdict.
const (
	Allow = config.Allow
	Ask   = config.Ask
	Deny  = config.Deny
)

// Verdict is the answer to one tool call.
type Verdict struct {
	Action  config.Action `json:"action"`
	Reason  string        `json:"reason"`
	Warning string        `json:"warning,omitempty"` // the harm that a destructive command can do
}

// Check judges one call. Input is the shell command, the path relative to the
// checkout, or the JSON arguments of an MCP call. Any unknown tool counts as a mutation.
// It takes p.SandboxedShell at its word: tools.InForce holds that against the sandbox.
func Check(p config.Permissions, tool, input string) Verdict {
	pol := policyFor(p, tool)
	v := pol.judge(input)
	if v.Action == Ask && pol.kind == shell && p.SandboxedShell && pol.mode != config.ModeAllow {
		v = judgeSandboxed(p, input)
	}
	if v.Action == Ask && p.Unanswered == config.UnansweredDeny {
		v.Action = Deny
		v.Reason += "; that needs approval, and nobody can be asked here"
	}
	return v
}

// Offered reports whether the model is told of a tool: plan mode offers only those that read.
func Offered(p config.Permissions, tool string) bool {
	return p.DefaultMode != config.ModePlan || kindOf(tool) == reading
}

// kind is what a tool does with its input.
type kind int

const (
	external kind = iota
	reading
	editing
	shell
)

func kindOf(tool string) kind {
	switch strings.ToLower(tool) {
	case "fileread", "grep", "glob":
		return reading
	case "filewrite", "fileedit":
		return editing
	case "bash":
		return shell
	}
	return external
}

// policy is the part of the settings that bears on one tool.
type policy struct {
	kind  kind
	mode  config.Mode
	rules []config.Rule
	// byNameOnly says that only a rule that names Agent allows it.
	byNameOnly bool
}

func policyFor(p config.Permissions, tool string) policy {
	pol := policy{kind: kindOf(tool), mode: cmp.Or(p.DefaultMode, config.ModeAsk)}
	for _, rule := range p.Rules {
		if match(strings.ToLower(rule.Tool), strings.ToLower(tool)) {
			pol.rules = append(pol.rules, rule)
		}
	}
	if strings.EqualFold(tool, Agent) {
		return pol.forAgent(p)
	}
	return pol
}

func (p policy) judge(input string) Verdict {
	if p.kind != reading && (p.mode == config.ModeDeny || p.mode == config.ModePlan) {
		return verdict(Deny, "%s mode refuses every tool that can change something", p.mode)
	}
	switch p.kind {
	case shell:
		return p.judgeScript(parse(input))
	case reading, editing:
		return p.judgePath(path.Clean(input))
	default:
		input = canonicalJSON(input)
		return p.judgeInput(input, func(r config.Rule) bool { return matchRule(r.Pattern, input) })
	}
}

// judgeInput answers by the strictest rule that applies, or else by the mode.
func (p policy) judgeInput(input string, applies func(config.Rule) bool) Verdict {
	if rule, ok := p.find(applies, Deny, Ask, Allow); ok {
		return byRule(rule, input)
	}
	switch {
	case p.kind == reading:
		return verdict(Allow, "the tool only reads")
	case p.byNameOnly:
		return verdict(Ask, "the settings have deny or ask rules, which cannot see inside an outside agent, and no rule that names %s allows it", Agent)
	case p.mode == config.ModeAllow:
		return allowedByMode
	case p.kind == editing && (p.mode == config.ModeAcceptEdits || p.mode == config.ModeAuto):
		return verdict(Allow, "%s mode allows edits", p.mode)
	}
	return p.unallowed(input)
}

// find returns a rule that applies, of the first of the actions that has one.
func (p policy) find(applies func(config.Rule) bool, actions ...config.Action) (config.Rule, bool) {
	for _, action := range actions {
		if i := slices.IndexFunc(p.rules, func(r config.Rule) bool { return r.Action == action && applies(r) }); i >= 0 {
			return p.rules[i], true
		}
	}
	return config.Rule{}, false
}

func verdict(action config.Action, format string, args ...any) Verdict {
	return Verdict{Action: action, Reason: fmt.Sprintf(format, args...)}
}

var allowedByMode = verdict(Allow, "the mode is allow")

func (p policy) unallowed(input string) Verdict {
	return verdict(Ask, "no rule allows %s, and the mode is %s", cite(input), p.mode)
}

func byRule(rule config.Rule, input string) Verdict {
	return verdict(rule.Action, "%s matches the %s rule %s", cite(input), rule.Action, describe(rule))
}

func describe(rule config.Rule) string {
	if rule.Pattern == "" {
		return "for " + rule.Tool
	}
	return cite(rule.Pattern)
}

// cite quotes text from outside on one short line.
func cite(text string) string { return "`" + plain.Line(text, 160) + "`" }

var strictness = map[config.Action]int{Allow: 1, Ask: 2, Deny: 3}

// Stricter returns the stricter of two verdicts, the first of equals, and loses no warning.
func Stricter(a, b Verdict) Verdict {
	if strictness[b.Action] > strictness[a.Action] {
		a, b = b, a
	}
	a.Warning = cmp.Or(a.Warning, b.Warning)
	return a
}

// RulesFor returns the narrowest allow rules under which this call would no
// longer ask: one exact pattern for each part that asks now. It returns none
// for a call that does not ask, or that no pattern can allow. It
// ignores SandboxedShell, under which a call that still asks is one of those.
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
		return []string{path.Clean(input)}
	default:
		return []string{canonicalJSON(input)}
	}
}
