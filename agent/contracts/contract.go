// Package contracts reads what a skill promises: the YAML front matter of its
// SKILL.md, and the conditions on which it hands over to another skill.
package contracts

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config/schema"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/units"
)

// Contract is a valid SKILL.md.
type Contract struct {
	Name        string
	Description string
	ReadOnly    bool
	Deprecated  bool         // never picked
	CostLimit   *units.Money // for one run; nil when not stated
	MaxFiles    int          // 0 when not stated; it only tightens the config
	MaxLines    int          // likewise
	Triggers    []Trigger
	Run         string // the command of a command skill
	Network     bool
	Timeout     time.Duration // 0 when not stated
	Body        string        // the Markdown: a model skill's brief
	Unused      []string      // its keys that belong to features of OODA-loop that we lack
}

// Trigger asks for the skill Target to run next when Condition holds.
type Trigger struct {
	Target    string `json:"target" need:"yes" is:"name"`
	Condition string `json:"condition" need:"yes" is:"condition"`
}

// FileName is the name of the contract in a skill's folder.
const FileName = "SKILL.md"

// Error lists everything that is wrong with a contract.
type Error struct {
	Faults []string
}

// Error gives every fault on one line.
func (e *Error) Error() string { return strings.Join(e.Faults, "; ") }

// Parse reads the SKILL.md of the skill in the named folder. Its error is an *Error.
func Parse(folderName string, data []byte) (Contract, error) {
	header, body, err := splitDocument(data)
	if err != nil {
		return Contract{}, &Error{Faults: []string{FileName + " " + err.Error()}}
	}
	root, fault := schema.ParseYAML(header)
	if fault != nil {
		fault.Key = "front matter"
		return Contract{}, &Error{Faults: []string{fault.Error()}}
	}
	var front frontMatter
	bound := contractSchema.Bind(root, &front)
	faults := slices.Concat(bound.Faults, front.check(root, folderName))
	if len(faults) > 0 {
		invalid := &Error{}
		for _, fault := range faults {
			invalid.Faults = append(invalid.Faults, fault.Error())
		}
		return Contract{}, invalid
	}
	return Contract{
		Name:        front.Name,
		Description: strings.TrimSpace(front.Description),
		ReadOnly:    front.Safety.ReadOnly,
		Deprecated:  front.Status == "deprecated",
		CostLimit:   front.Safety.CostLimit,
		MaxFiles:    front.Safety.MaxFiles,
		MaxLines:    front.Safety.MaxLines,
		Triggers:    front.Triggers,
		Run:         strings.TrimSpace(front.Run),
		Network:     front.Network,
		Timeout:     time.Duration(front.Timeout * float64(time.Second)),
		Body:        body,
		Unused:      bound.Unused,
	}, nil
}

var (
	openingFence = regexp.MustCompile(`\A\s*---[ \t]*\n`)
	closingFence = regexp.MustCompile(`(?m)^(---|\.\.\.)[ \t]*$`)
)

// splitDocument pads the header, so that its lines have the numbers that they have in the file.
func splitDocument(data []byte) (header, body string, err error) {
	document, err := plain.DecodeStrict(data)
	if err != nil {
		return "", "", err
	}
	opening := openingFence.FindString(document)
	if opening == "" {
		return "", "", errors.New("must start with YAML front matter between two lines of ---")
	}
	rest := document[len(opening):]
	closing := closingFence.FindStringIndex(rest)
	if closing == nil {
		return "", "", errors.New("has front matter with no end: add a line of --- after it")
	}
	return strings.Repeat("\n", strings.Count(opening, "\n")) + rest[:closing[0]], strings.TrimSpace(rest[closing[1]:]), nil
}

type frontMatter struct {
	Name        string `json:"name" need:"yes" is:"name"`
	Description string `json:"description" need:"yes" is:"scalar"`
	Phase       string `json:"ooda_phase" oneof:"meta,observe,detect,strategize,execute,support"`
	Version     string `json:"version" is:"scalar"`
	Status      string `json:"status" oneof:"active,deprecated"`
	Safety      struct {
		HaltCheck bool         `json:"halt_check"`
		ReadOnly  bool         `json:"read_only" need:"yes"`
		CostLimit *units.Money `json:"cost_limit_usd" range:"0,1000000"`
		MaxFiles  int          `json:"max_files" range:"0,1000000"`
		MaxLines  int          `json:"max_lines" range:"0,100000000"`
	} `json:"safety" need:"yes"`
	Triggers []Trigger `json:"chain_triggers"`
	Run      string    `json:"run" is:"scalar"`
	Network  bool      `json:"network"`
	Timeout  float64   `json:"timeout_seconds" range:"0.001,604800"`
}

var contractSchema = schema.Schema{
	Formats: map[string]schema.Format{
		"name": SkillName,
		"condition": func(condition string) (string, error) {
			_, err := parseCondition(condition)
			return condition, err
		},
	},
	Guarded: []string{"safety", "timeout_seconds"},
	Unused:  []string{"contract_version", "data_classification", "consensus", "domains", "input", "output", "safety.branch_prefix"},
}

var versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)

// check finds the faults that tags cannot express.
func (f frontMatter) check(root schema.Node, folderName string) (faults []schema.Fault) {
	fault := func(key, problem string) {
		faults = append(faults, schema.Fault{Key: key, Line: root.Find(key).Line, Problem: problem})
	}
	if f.Name != "" && f.Name != folderName {
		fault("name", fmt.Sprintf("must be the folder's name, %.80q", folderName))
	}
	if f.Version != "" && !versionPattern.MatchString(f.Version) {
		fault("version", "must have three numbers, such as 1.0.0")
	}
	if stated := root.Find("safety.halt_check"); stated.Kind == schema.Bool && !stated.Bool {
		fault("safety.halt_check", "must be true: HALT stops every skill")
	}
	for _, key := range []string{"safety.max_files", "safety.max_lines"} {
		if stated := root.Find(key); stated.Kind == schema.Number && stated.Number == 0 && !f.Safety.ReadOnly {
			fault(key, "must be at least 1 for a skill that writes; to allow no change, set read_only to true")
		}
	}
	return faults
}

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// SkillName drops a leading slash, and refuses what is then not a plain name.
// A name is safe as a folder and as part of a branch.
func SkillName(name string) (string, error) {
	if name = strings.TrimPrefix(name, "/"); !namePattern.MatchString(name) {
		return "", errors.New("must be a name of up to 64 lower-case letters, digits, - and _, not a path or a command")
	}
	return name, nil
}
