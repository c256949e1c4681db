package skills

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/workspace"
)

// Input is what one run of a skill may use.
type Input struct {
	Project workspace.Options
	Forge   forge.Forge // nil unless the skill needs the repository
	Head    string      // of the default branch
	Domain  string
	Lens    state.Lens
	Memory  json.RawMessage // from its last run
	Issues  []int           // that are queued or being worked on
	Now     time.Time
	Run     string // names this run
	LogPath string
	LogName string // the same place in words, with no absolute path
	Fresh   bool   // check-tests reuses no result and no setup
	Updates func() (UpdatesInput, error)
}

// Output is what it made.
type Output struct {
	Report state.Report
	Memory json.RawMessage
	Patch  []byte // against Head
	Title  string // for the change that the patch may become
	Source string // of that change, where the diff is not what tells it from another
}

// Failure is a skill's own fault, which a retry will not mend.
type Failure struct{ Reason string }

func (f *Failure) Error() string { return f.Reason }

func failuref(format string, args ...any) error {
	return &Failure{Reason: fmt.Sprintf(format, args...)}
}

// NeedsRepository reports whether the skill works on a checkout. The others go on while the forge is away.
func (s Skill) NeedsRepository() bool { return s.Kind != BuiltIn || s.builtIn.needsRepo }

// NeedsSandbox reports whether the skill is to be skipped where no command may run.
func (s Skill) NeedsSandbox() bool { return s.Kind == Command || s.builtIn.mayEdit }

// MayEdit reports whether a run of the skill can give a patch.
func (s Skill) MayEdit() bool { return !s.ReadOnly || s.builtIn.mayEdit }

// Run runs a command skill or a built-in observer. It calls no model.
func (s Skill) Run(ctx context.Context, in Input) (Output, error) {
	switch {
	case s.Kind == Command:
		return s.runCommand(ctx, in)
	case s.builtIn.run != nil:
		return s.builtIn.run(ctx, in)
	}
	return Output{}, failuref("%s cannot run as a single step", s.Name)
}
