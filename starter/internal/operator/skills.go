package operator

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/skills"
)

// WhyNoModel returns why the config's model cannot be called, or "". It asks no server.
func (p *Project) WhyNoModel() string {
	if _, err := llm.Connect(p.Config.LLM, secrets.New(os.Getenv)); err != nil {
		return err.Error()
	}
	return ""
}

// whyUnusable returns why a skill cannot run, as any cycle but the first would find, or "".
func (p *Project) whyUnusable(skill string) string {
	return p.Skills.WhyCannotRun(p.Config, skill, 0, p.WhyNoModel())
}

// UsableDomains returns the domains that can run, and why each other is left out.
func (p *Project) UsableDomains() engine.Observation {
	return engine.UsableDomains(p.Config, p.whyUnusable)
}

// DomainsUsing lists the domains that have a skill as their primary one, or in their chain.
func (p *Project) DomainsUsing(skill string) []string {
	domains := []string{}
	for _, name := range slices.Sorted(maps.Keys(p.Config.Domains)) {
		if d := p.Config.Domains[name]; d.PrimarySkill == skill || slices.Contains(d.Chain, skill) {
			domains = append(domains, name)
		}
	}
	return domains
}

// WhyIdle returns why nothing runs a skill now, or "".
func (p *Project) WhyIdle(skill skills.Skill) string {
	domains := p.DomainsUsing(skill.Name)
	switch {
	case skill.Kind == skills.Invalid:
		return "it is invalid"
	case skill.Name == skills.RunDeploy && p.Config.DeployWorkflow == "":
		return "deploy_workflow is not set"
	case skill.Name == skills.RunDeploy:
		return engine.WhyNotAllowed(p.Config, skill.Contract, 0)
	case len(domains) == 0 && skill.Name != engine.DevCycle && !p.triggered(skill.Name):
		return "no domain uses it: `ooda skill enable " + skill.Name + "` gives it one"
	}
	if why := p.whyUnusable(skill.Name); why != "" || skill.Name == engine.DevCycle || p.triggered(skill.Name) {
		return why
	}
	usable, why := p.UsableDomains(), ""
	if slices.ContainsFunc(usable.Domains, func(d string) bool { return slices.Contains(domains, d) }) {
		return ""
	}
	for _, out := range usable.LeftOut {
		if slices.Contains(domains, out.Domain) {
			why = out.Why
		}
	}
	return cmp.Or(why, "its domain is switched off")
}

// triggered reports whether another skill may hand over to this one.
func (p *Project) triggered(name string) bool {
	for _, other := range p.Skills {
		for _, trigger := range other.Triggers {
			if trigger.Target == name && other.Name != name {
				return true
			}
		}
	}
	return false
}
