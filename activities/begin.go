package activities

import (
	"context"
	"path"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/store"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// StepInput is the input of a Change's steps.
type StepInput struct {
	Project string       `json:"project"`
	Change  state.Change `json:"change"`
	Now     time.Time    `json:"now"`
}

// folder is where the change's files are, within the state folder.
func (in StepInput) folder() string { return changeFolder(in.Change.ID) }

func changeFolder(id string) string { return path.Join("changes", id) }

// Brief is what only the Project knows of a change's job.
type Brief struct {
	Task       string   `json:"task,omitempty"`
	Rejections []string `json:"rejections,omitempty"`
}

// BeginInput is the input of Begin.
type BeginInput struct {
	StepInput
	Brief Brief `json:"brief,omitzero"`
}

// BeginResult is where a change starts from.
type BeginResult struct {
	Work state.Version `json:"work"`
	Cap  units.Money   `json:"cap_usd"`
	// Adaptable says that a model has been briefed to go on from a given patch.
	Adaptable bool `json:"adaptable,omitempty"`
	// Fatal and Obsolete are as in a test's result.
	Fatal    string `json:"fatal,omitempty"`
	Obsolete string `json:"obsolete,omitempty"`
}

// Begin gathers in the change's folder all that it needs, and briefs the model if there is to be one.
func (a *Activities) Begin(ctx context.Context, in BeginInput) (BeginResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (begun BeginResult, err error) {
		if err := s.checkCommitter(ctx); err != nil {
			return begun, err
		}
		c := in.Change
		brief := devcycle.Brief{
			Title: c.Action.Title, Task: s.vault.Redact(in.Brief.Task), Rejections: in.Brief.Rejections,
			Evidence: engine.Evidence(s.home.Saved(c.Action.Domain, c.Action.Skill), c.Action),
			Mission:  s.cfg.Mission,
		}
		if err := store.WriteJSON(s.home.Change(c.ID, store.BriefFile), brief); err != nil {
			return begun, err
		}
		return s.authorOf(c).begin(ctx, in.StepInput, brief, BeginResult{Work: c.Work, Cap: s.skillCap(engine.AuthorSkill(&c))})
	})
}
