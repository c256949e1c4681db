package starter

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/store"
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
	a.jsonFlag(command)
	command.RunE = withProject(a.validProject, func(_ context.Context, p *operator.Project, _ []string) error {
		return printResult(a, listSkills(p), printSkills)
	})
	return command
}

func listSkills(p *operator.Project) (listed []listedSkill) {
	for _, skill := range p.Skills {
		listed = append(listed, listedSkill{
			Name: skill.Name, Kind: skill.Kind, Description: skill.Description, ReadOnly: skill.ReadOnly,
			Domains: p.DomainsUsing(skill.Name), Idle: p.WhyIdle(skill), Faults: append([]string{}, skill.Faults...),
		})
	}
	return listed
}

func printSkills(a *app, listed []listedSkill) {
	out := a.printer()
	for _, skill := range listed {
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
}

func newSkillNewCommand(a *app) *cobra.Command {
	var example skills.Template
	command := &cobra.Command{
		Use: "new NAME", Short: "Write a small working skill to edit, with its domain and its allowlist entry", Args: cobra.ExactArgs(1),
		RunE: withSkill(a, func(ctx context.Context, p *operator.Project, name string) error {
			example.Name = name
			return newSkill(ctx, a, p, example)
		}),
	}
	command.Flags().BoolVar(&example.Model, "model", false, "a brief for the model, in place of a command")
	command.Flags().BoolVar(&example.Writes, "writes", false, "its edits become a change, at level 3")
	return command
}

func newSkillEnableCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "enable NAME", Short: "Give update-deps, or a skill that you have put in skills/, its domain and its allowlist entry", Args: cobra.ExactArgs(1),
		RunE: withSkill(a, func(ctx context.Context, p *operator.Project, name string) error {
			switch skill, found := p.Skills.Find(name); {
			case !found:
				return usagef("there is no skills/%s/SKILL.md: copy the skill's folder there, or run `ooda skill new %[1]s`", name)
			case skill.Kind == skills.Invalid:
				return usagef("skills/%s/SKILL.md is invalid:\n  %s", name, strings.Join(skill.Faults, "\n  "))
			}
			before := p.UsableDomains()
			if err := enableSkill(ctx, a, p, name); err != nil {
				return err
			}
			sayWhoRuns(a, p, name, before)
			return nil
		}),
	}
}

// withSkill makes the RunE of a command on a skill of the operator's. It checks the name before it initialises the project.
func withSkill(a *app, run func(ctx context.Context, p *operator.Project, name string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		name, err := contracts.SkillName(args[0])
		if err != nil {
			return usagef("%.80q %v", args[0], err)
		}
		if skills.IsBuiltIn(name) && (name != engine.UpdateDeps || command.Name() != "enable") {
			return usagef("%s is a built-in skill: choose another name", name)
		}
		p, err := a.validProject()
		if err == nil {
			err = a.prepareToEdit(command.Context(), p)
		}
		if err != nil {
			return err
		}
		return run(command.Context(), p, name)
	}
}

func newSkill(ctx context.Context, a *app, p *operator.Project, example skills.Template) error {
	folder, err := skills.Create(p.Dir, example)
	if errors.Is(err, fs.ErrExist) {
		return usagef("skills/%s is there already, and was left as it is: `ooda skill enable %[1]s` puts it to work", example.Name)
	}
	if err != nil {
		return err
	}
	before := p.UsableDomains()
	if err := enableSkill(ctx, a, p, example.Name); err != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	if err := p.GitExclude(ctx, "/skills/"+example.Name+"/"); err != nil {
		return err
	}
	edit := "run.sh"
	if example.Model {
		edit = "the brief in SKILL.md"
	}
	a.say("Wrote skills/%s/, which works as it is: edit %s to make it yours.", example.Name, edit)
	a.say("Git ignores the folder; `git add -f skills/%s` shares it.", example.Name)
	sayWhoRuns(a, p, example.Name, before)
	return nil
}

// enableSkill adds whichever of a skill's domain and allowlist entry the config lacks.
func enableSkill(ctx context.Context, a *app, p *operator.Project, name string) error {
	file := filepath.Base(store.ConfigPath(p.Dir))
	if len(p.DomainsUsing(name)) == 0 {
		if _, taken := p.Config.Domains[name]; taken {
			return usagef("%s has a domain %s already, for another skill: choose another name", file, name)
		}
		domain := struct {
			PrimarySkill string  `json:"primary_skill"`
			Weight       float64 `json:"weight"`
			MinInterval  float64 `json:"min_interval_hours,omitempty"`
		}{name, 1, 0}
		if name == engine.UpdateDeps { // once a day, and lighter than the tests, which the low levels must keep
			domain.Weight, domain.MinInterval = 0.4, 24
		}
		if err := p.SetConfig(ctx, "domains."+name, domain); err != nil {
			return err
		}
		a.say("Added the domain %s to %s.", name, file)
	}
	if allowed := p.Config.Safety.SkillAllowlist; len(allowed) > 0 && !slices.Contains(allowed, name) { // an empty list allows all
		if err := p.SetConfig(ctx, "safety.skill_allowlist", append(allowed, name)); err != nil {
			return err
		}
		a.say("Added %s to safety.skill_allowlist.", name)
	}
	return nil
}

// sayWhoRuns tells whether a skill that was just enabled will run, and which domain has made way for it.
func sayWhoRuns(a *app, p *operator.Project, name string, before engine.Observation) {
	p.Reload()
	skill, _ := p.Skills.Find(name)
	if why := p.WhyIdle(skill); why != "" {
		a.say("It will not run yet: %s.", why)
		return
	}
	for _, out := range p.UsableDomains().LeftOut {
		if slices.Contains(before.Domains, out.Domain) {
			a.say("It takes the place of %s: %s.", out.Domain, out.Why)
		}
	}
	a.say("It runs when its domain wins a cycle. `%s run --dry-run` shows the scores.", a.commandPrefix())
}
