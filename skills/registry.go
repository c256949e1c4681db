// Package skills knows every skill of a project, built in or written by the
// operator, and runs single steps of them.
package skills

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/trust"
)

const (
	folderName = trust.SkillsFolder
	defaultCap = units.Dollar / 10
)

// Kind is how a skill does its work.
type Kind string

// The kinds of skill.
const (
	BuiltIn Kind = "built-in"
	Command Kind = "command"
	Model   Kind = "model"
	Invalid Kind = "invalid" // it never runs
)

// Skill is a contract and where it came from.
type Skill struct {
	contracts.Contract
	Kind    Kind
	Faults  []string
	source  trust.Skill // of the operator's own skill
	builtIn builtIn
}

// Cap returns what one run of the skill may cost.
func (s Skill) Cap(cfg config.Config) units.Money {
	for _, limit := range []*units.Money{cfg.Skills[s.Name].CostLimit, s.CostLimit} {
		if limit != nil {
			return *limit
		}
	}
	return defaultCap
}

// IsBuiltIn reports whether a name is that of a built-in skill.
func IsBuiltIn(name string) bool {
	return slices.ContainsFunc(builtIns, func(b builtIn) bool { return b.name == name })
}

// Registry is a project's skills, the built-in ones first.
type Registry []Skill

// NewRegistry joins the built-in skills and the operator's.
func NewRegistry(own []trust.Skill) Registry {
	var registry Registry
	for _, b := range builtIns {
		contract, err := contracts.Parse(b.name, b.contract)
		if err != nil {
			panic(err) // the text is compiled in, and a test reads it
		}
		registry = append(registry, Skill{Contract: contract, Kind: BuiltIn, builtIn: b})
	}
	for _, source := range own {
		registry = append(registry, load(source))
	}
	return registry
}

func load(source trust.Skill) Skill {
	contract, err := source.Contract, source.Err
	skill := Skill{Contract: contract, Kind: Command, source: source}
	skill.Name = source.Name
	if IsBuiltIn(skill.Name) {
		skill.Faults = []string{"a folder cannot replace the built-in skill of that name: rename it"}
	}
	switch invalid, listed := errors.AsType[*contracts.Error](err); {
	case listed:
		skill.Faults = append(skill.Faults, invalid.Faults...)
	case err != nil:
		skill.Faults = append(skill.Faults, err.Error())
	case contract.Run == "" && contract.Body == "":
		skill.Faults = append(skill.Faults, "it has nothing to do: give a command as run, or a brief for the model below the front matter")
	}
	if len(skill.Faults) > 0 {
		skill.Kind = Invalid
	} else if contract.Run == "" {
		skill.Kind = Model
	}
	return skill
}

// Find returns the skill of a name.
func (r Registry) Find(name string) (Skill, bool) {
	if at := slices.IndexFunc(r, func(s Skill) bool { return s.Name == name }); at >= 0 {
		return r[at], true
	}
	return Skill{}, false
}

// Notices names, each once, the keys in the operator's contracts that change nothing.
func (r Registry) Notices() []string {
	var unused []string
	for _, s := range r {
		if s.Kind != BuiltIn {
			unused = append(unused, s.Unused...)
		}
	}
	if len(unused) == 0 {
		return nil
	}
	slices.Sort(unused)
	return []string{"skills/ has keys of OODA-loop that are unused here: " + strings.Join(slices.Compact(unused), ", ")}
}

// CycleCap returns what the model skills of one cycle may cost together.
func (r Registry) CycleCap(cfg config.Config) units.Money {
	var sum units.Money
	for _, s := range r {
		if s.Kind == Model && engine.WhyNotAllowed(cfg, s.Contract, 0) == "" {
			sum += s.Cap(cfg)
		}
	}
	return sum
}

// WhyCannotRun returns why a skill cannot run in a cycle, or "". noModel says why no model can be called, if none can.
func (r Registry) WhyCannotRun(cfg config.Config, name string, cycle int, noModel string) string {
	skill, found := r.Find(name)
	switch {
	case !found:
		return fmt.Sprintf("there is no skill %s: `ooda skill new %[1]s` makes one", name)
	case skill.Kind == Invalid:
		return fmt.Sprintf("the skill %s is invalid: `ooda skill list` shows why", name)
	case skill.source.Unaccepted:
		return fmt.Sprintf("git tracks skills/%s, and it is not accepted: run `ooda trust`", name)
	}
	if refusal := engine.WhyNotAllowed(cfg, skill.Contract, cycle); refusal != "" {
		return refusal
	}
	if (skill.Kind == Model || skill.builtIn.needsModel) && noModel != "" {
		return noModel
	}
	if skill.builtIn.whyCannotRun != nil {
		return skill.builtIn.whyCannotRun(cfg)
	}
	return ""
}
