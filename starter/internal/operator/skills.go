package operator

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/skills"
)

// SkillCheck says which of a project's skills and domains can run, as any cycle but the first would find.
type SkillCheck struct {
	cfg      config.Config
	registry skills.Registry
	noModel  string
}

// SkillCheck examines the skills under the config that is now in force.
func (p *Project) SkillCheck() SkillCheck {
	r := SkillCheck{cfg: p.Config, registry: p.Skills}
	if _, err := llm.Connect(p.Config.LLM, secrets.New(os.Getenv)); err != nil {
		r.noModel = err.Error()
	}
	return r
}

func (r SkillCheck) whyUnusable(skill string) string {
	return r.registry.WhyCannotRun(r.cfg, skill, 0, r.noModel)
}

// Domains returns the domains that can run, and why each other is left out.
func (r SkillCheck) Domains() engine.Observation { return engine.UsableDomains(r.cfg, r.whyUnusable) }

// DomainsUsing lists the domains that have a skill as their primary one, or in their chain.
func DomainsUsing(cfg config.Config, skill string) []string {
	domains := []string{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Domains)) {
		if d := cfg.Domains[name]; d.PrimarySkill == skill || slices.Contains(d.Chain, skill) {
			domains = append(domains, name)
		}
	}
	return domains
}

// WhyIdle returns why nothing runs a skill now, or "".
func (r SkillCheck) WhyIdle(skill skills.Skill, domains []string) string {
	switch {
	case skill.Kind == skills.Invalid:
		return "it is invalid"
	case skill.Name == skills.RunDeploy && r.cfg.DeployWorkflow == "":
		return "deploy_workflow is not set"
	case skill.Name == skills.RunDeploy:
		return engine.WhyNotAllowed(r.cfg, skill.Contract, 0)
	case len(domains) == 0 && skill.Name != engine.DevCycle && !r.triggered(skill.Name):
		return "no domain uses it: `ooda skill enable " + skill.Name + "` gives it one"
	}
	if why := r.whyUnusable(skill.Name); why != "" || skill.Name == engine.DevCycle || r.triggered(skill.Name) {
		return why
	}
	survey, why := r.Domains(), ""
	if slices.ContainsFunc(survey.Domains, func(d string) bool { return slices.Contains(domains, d) }) {
		return ""
	}
	for _, out := range survey.LeftOut {
		if slices.Contains(domains, out.Domain) {
			why = out.Why
		}
	}
	return cmp.Or(why, "its domain is switched off")
}

// triggered reports whether another skill may hand over to this one.
func (r SkillCheck) triggered(name string) bool {
	for _, other := range r.registry {
		for _, trigger := range other.Triggers {
			if trigger.Target == name && other.Name != name {
				return true
			}
		}
	}
	return false
}
