package activities

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/workspace"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

const guidanceBytes = 16 << 10

// StepInput is the input of a Change's steps.
type StepInput struct {
	Project string       `json:"project"`
	Change  state.Change `json:"change"`
	Now     time.Time    `json:"now"`
}

// folder is where the change's files are, within the state folder.
func (s StepInput) folder() string { return path.Join("changes", s.Change.ID) }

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
}

// Begin gathers in the change's folder all that it needs, and briefs the model if there is to be one.
func (a *Activities) Begin(ctx context.Context, in BeginInput) (BeginResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (begun BeginResult, err error) {
		c := in.Change
		skill, _ := s.skills.Find(c.Skill)
		brief := devcycle.Brief{
			Title: c.Action.Title, Task: s.vault.Redact(in.Brief.Task), Rejections: in.Brief.Rejections,
			Evidence: engine.Evidence(s.home.Saved(c.Action.Domain, c.Action.Skill), c.Action),
			Mission:  s.cfg.Mission,
		}
		if err := store.WriteJSON(s.home.Change(c.ID, store.BriefFile), brief); err != nil {
			return begun, err
		}
		begun = BeginResult{Work: c.Work, Cap: skill.Cap(s.cfg)}
		if c.Scripted {
			patch, err := s.readPatch("", c.Work.Patch)
			if err == nil {
				begun.Work.Patch, err = s.savePatch(in.folder(), patch)
			}
			return begun, err
		}
		if begun.Work.Base, err = s.defaultHead(ctx); err != nil {
			return begun, err
		}
		guidance, err := withCheckout(ctx, s, slotGit, []string{begun.Work.Base}, func(co checkout) ([]byte, error) {
			if err := co.trackSecrets(ctx, begun.Work.Base); err != nil {
				return nil, err
			}
			suites, err := co.Suites(ctx, begun.Work.Base, begun.Work.Base)
			if err != nil {
				return nil, err
			}
			brief.TestCommand = cmp.Or(s.cfg.TestCommandQuick, workspace.CommandsOf(s.cfg, suites.Own).Test)
			guidance, err := co.ReadFile(ctx, begun.Work.Base, "AGENTS.md", guidanceBytes)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, nil
			}
			return guidance, err
		})
		if err != nil {
			return begun, err
		}
		brief.Guidance = string(guidance)
		return begun, s.beginConversation(ctx, in.folder(), skill.Body, brief.String(), false)
	})
}
