package starter

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/skills"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newSkillCommand(a *app) *cobra.Command {
	return newParentCommand("skill", "List the skills, or teach the agent a new one", newSkillListCommand(a), newSkillNewCommand(a), newSkillEnableCommand(a))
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

func newSkillListCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Show every skill, what keeps it from running, and the faults of invalid ones", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		p, err := a.validProject()
		if err != nil {
			return err
		}
		listed := listSkills(p)
		if *asJSON {
			return printJSON(a, listed)
		}
		out := a.printer()
		for _, skill := range listed {
			out.skill(skill)
		}
		return nil
	}
	return command
}

func listSkills(p *operator.Project) (listed []listedSkill) {
	r := p.SkillCheck()
	for _, skill := range p.Skills {
		domains := operator.DomainsUsing(p.Config, skill.Name)
		listed = append(listed, listedSkill{
			Name: skill.Name, Kind: skill.Kind, Description: skill.Description, ReadOnly: skill.ReadOnly,
			Domains: domains, Idle: r.WhyIdle(skill, domains), Faults: append([]string{}, skill.Faults...),
		})
	}
	return listed
}

func (out *printer) skill(skill listedSkill) {
	facts := []string{skill.Name, string(skill.Kind)}
	if skill.Kind != skills.Invalid && !skill.ReadOnly {
		facts = append(facts, "writes")
	}
	if len(skill.Domains) > 0 {
		facts = append(facts, "in "+strings.Join(skill.Domains, ", "))
	}
	out.heading("%s", strings.Join(facts, " · "))
	if skill.Description != "" {
		out.row("Does", normal, "%s", skill.Description)
	}
	out.rows("Fault", red, skill.Faults)
	if skill.Idle != "" && skill.Kind != skills.Invalid {
		out.row("Idle", yellow, "%s", skill.Idle)
	}
}
