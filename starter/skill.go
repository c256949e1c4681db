package starter

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/skills"
)

func (a *app) skillCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "skill", Short: "List the skills, or teach the agent a new one", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.skillListCommand(), a.skillNewCommand(), a.skillEnableCommand())
	return command
}

// listedSkill is a skill, and how it stands in this project.
type listedSkill struct {
	Name        string      `json:"name"`
	Kind        skills.Kind `json:"kind"`
	Description string      `json:"description"`
	ReadOnly    bool        `json:"read_only"`
	Domains     []string    `json:"domains"`        // whose primary skill it is, or in whose chain
	Idle        string      `json:"idle,omitempty"` // why nothing runs it now
	Faults      []string    `json:"faults"`
}

func (a *app) skillListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Show every skill, what keeps it from running, and the faults of invalid ones", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		p, err := a.configured()
		if err != nil {
			return err
		}
		listed := listSkills(p)
		if *asJSON {
			return printJSON(a, listed)
		}
		s := a.sheet()
		for _, skill := range listed {
			s.skill(skill)
		}
		return nil
	}
	return command
}

func (s *sheet) skill(skill listedSkill) {
	facts := []string{skill.Name, string(skill.Kind)}
	if skill.Kind != skills.Invalid && !skill.ReadOnly {
		facts = append(facts, "writes")
	}
	if len(skill.Domains) > 0 {
		facts = append(facts, "in "+strings.Join(skill.Domains, ", "))
	}
	s.heading("%s", strings.Join(facts, " · "))
	if skill.Description != "" {
		s.row("Does", normal, "%s", skill.Description)
	}
	for _, fault := range skill.Faults {
		s.row("Fault", red, "%s", fault)
	}
	if skill.Idle != "" && skill.Kind != skills.Invalid {
		s.row("Idle", yellow, "%s", skill.Idle)
	}
}

// roster is a project's skills as any cycle but the first finds them.
type roster struct {
	cfg      config.Config
	registry skills.Registry
	noModel  string
}

func rosterOf(p *project) roster {
	r := roster{cfg: p.cfg, registry: skills.Load(p.dir)}
	if _, err := llm.Connect(p.cfg.LLM, secrets.New(os.Getenv)); err != nil {
		r.noModel = err.Error()
	}
	return r
}

func (r roster) unfit(skill string) string { return r.registry.Unfit(r.cfg, skill, 0, r.noModel) }

func (r roster) survey() engine.Observation { return engine.Survey(r.cfg, r.unfit) }

func listSkills(p *project) (listed []listedSkill) {
	r := rosterOf(p)
	for _, skill := range r.registry {
		domains := domainsUsing(p.cfg, skill.Name)
		listed = append(listed, listedSkill{
			Name: skill.Name, Kind: skill.Kind, Description: skill.Description, ReadOnly: skill.ReadOnly,
			Domains: domains, Idle: r.idle(skill, domains), Faults: append([]string{}, skill.Faults...),
		})
	}
	return listed
}

func domainsUsing(cfg config.Config, skill string) []string {
	domains := []string{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Domains)) {
		if d := cfg.Domains[name]; d.PrimarySkill == skill || slices.Contains(d.Chain, skill) {
			domains = append(domains, name)
		}
	}
	return domains
}

// idle returns why nothing runs a skill now, or "".
func (r roster) idle(skill skills.Skill, domains []string) string {
	switch {
	case skill.Kind == skills.Invalid:
		return "it is invalid"
	case skill.Name == skills.RunDeploy && r.cfg.DeployWorkflow == "":
		return "deploy_workflow is not set"
	case skill.Name == skills.RunDeploy:
		return engine.Admit(r.cfg, skill.Contract, 0)
	case len(domains) == 0 && skill.Name != engine.DevCycle && !r.triggered(skill.Name):
		return "no domain uses it: `ooda skill enable " + skill.Name + "` gives it one"
	}
	if why := r.unfit(skill.Name); why != "" || skill.Name == engine.DevCycle || r.triggered(skill.Name) {
		return why
	}
	seen, why := r.survey(), ""
	if slices.ContainsFunc(seen.Domains, func(d string) bool { return slices.Contains(domains, d) }) {
		return ""
	}
	for _, out := range seen.LeftOut {
		if slices.Contains(domains, out.Domain) {
			why = out.Why
		}
	}
	return cmp.Or(why, "its domain is switched off")
}

// triggered reports whether another skill may hand over to this one.
func (r roster) triggered(name string) bool {
	for _, other := range r.registry {
		for _, trigger := range other.Triggers {
			if trigger.Target == name && other.Name != name {
				return true
			}
		}
	}
	return false
}
