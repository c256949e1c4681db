package permissions

import (
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
)

// judgeScript gives the strictest answer among all that a script does.
func (p policy) judgeScript(s *script) Verdict {
	if s.tooComplex {
		return verdict(Deny, "the command is too long or too deeply nested to judge; split it into smaller ones")
	}
	var v Verdict
	for _, file := range s.writes { // first, so that the reason given is the one that no rule can lift
		v = Stricter(v, Stricter(judgeWrite(file), p.unmatchable("it redirects into the file "+cite(file))))
	}
	for _, c := range s.commands {
		v = Stricter(v, Stricter(judgeDestructive(c), p.judgeCommand(c)))
	}
	for _, why := range s.unresolved {
		v = Stricter(v, Stricter(p.judgeDoubt(why), p.unmatchable(why)))
	}
	for _, why := range s.doubts {
		v = Stricter(v, p.judgeDoubt(why))
	}
	if rule, ok := p.find(s.spannedBy, Deny, Ask); ok {
		v = Stricter(v, byRule(rule, s.statements[0]))
	}
	if v.Action == "" {
		return p.judgeInput("a command that runs no program", func(r config.Rule) bool { return matchRule(r.Pattern, "") })
	}
	return v
}

// spannedBy reports whether a rule that names an operator, such as
// "curl * | sh", matches a statement as it was written.
func (s *script) spannedBy(rule config.Rule) bool {
	whole := rule.Pattern == "" || rule.Pattern == "*"
	return (whole || strings.ContainsAny(rule.Pattern, "|&;<>")) && matchAny(rule.Pattern, s.statements)
}

// judgeCommand answers for one simple command. A passive one that nothing restricts gets no answer.
func (p policy) judgeCommand(c command) Verdict {
	spellings := c.everySpelling()
	if rule, ok := p.find(func(r config.Rule) bool { return matchAny(r.Pattern, spellings) }, Deny, Ask); ok {
		return byRule(rule, c.String())
	}
	if c.passive {
		return Verdict{}
	}
	if rule, ok := p.find(c.couldBecome, Deny, Ask); ok {
		return verdict(Ask, "once expanded, %s could match the %s rule %s", cite(c.String()), rule.Action, describe(rule))
	}
	effect := sideEffect(c)
	if rule, ok := p.find(func(r config.Rule) bool { return c.allowedBy(r.Pattern, effect) }, Allow); ok {
		return byRule(rule, c.String())
	}
	switch {
	case p.mode == config.ModeAllow:
		return allowedByMode
	case effect != "":
		return verdict(Ask, "%s can write files or run programs through %s, and no rule allows that by name", cite(c.String()), cite(effect))
	case p.mode == config.ModeAuto && readOnly(c):
		return verdict(Allow, "auto mode allows %s, which only reads", cite(c.String()))
	}
	return p.unallowed(c.String())
}

// allowedBy reports whether an allow pattern covers c. One that was written for
// a reading program, such as "sed *", covers a side effect only if it names it.
func (c command) allowedBy(pattern, effect string) bool {
	if !matchAny(pattern, c.trustedSpellings()) {
		return false
	}
	exact := !slices.Contains(translate(pattern), anyRun)
	names := func(field string) bool { return strings.TrimRight(field, "=*") == effect }
	return effect == "" || exact || pattern == "*" || slices.ContainsFunc(strings.Fields(pattern), names)
}

// judgeDoubt asks about what could be any command at all, if any command is restricted.
func (p policy) judgeDoubt(why string) Verdict {
	if rule, ok := p.find(func(config.Rule) bool { return true }, Deny, Ask); ok {
		return verdict(Ask, "%s, so it cannot be checked against the %s rule %s", why, rule.Action, describe(rule))
	}
	return Verdict{}
}

// unmatchable leaves to the mode what no pattern may allow.
func (p policy) unmatchable(why string) Verdict {
	if p.mode == config.ModeAllow {
		return allowedByMode
	}
	return verdict(Ask, "%s, which no pattern can allow", why)
}
