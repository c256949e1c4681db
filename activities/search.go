package activities

import (
	"context"
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/workspace"
	checktests "github.com/ooda/ooda/skills/check-tests"
)

// SearchRef identifies a search.
type SearchRef struct {
	Project string `json:"project"`
	ID      string `json:"id"`
	Domain  string `json:"domain"`
}

// PlanInput is the input of PlanTrial.
type PlanInput struct {
	SearchRef
	KnownRed bool `json:"known_red,omitempty"` // the Project has been told so
}

// PlanResult is how far a search has come, and its next trial unless it is done.
type PlanResult struct {
	Progress state.SearchProgress `json:"progress"`
	Next     search.Step          `json:"next,omitzero"`
}

// TrialInput is the input of Trial.
type TrialInput struct {
	SearchRef
	Number int         `json:"number"`
	Step   search.Step `json:"step"`
}

// withSearch runs a step of a search. It returns the zero value if a later run, or another config, has taken that search's place.
func withSearch[Out any](ctx context.Context, a *Activities, ref SearchRef, step func(context.Context, checkout, checktests.Search) (Out, error)) (Out, error) {
	return withHalt(ctx, a, ref.Project, func(ctx context.Context, s *stepEnv) (Out, error) {
		return withCheckout(ctx, s, workspace.Search, nil, func(co checkout) (out Out, err error) {
			in := checktests.Input{Project: co.project, Memory: s.testMemory(ref.Domain), Now: time.Now().UTC()}
			if in.CI, err = forgeAs[forge.CI](ctx, s); err != nil || !in.Current(ref.ID) {
				return out, err
			}
			return step(ctx, co, checktests.Search{Input: in, Home: s.home, Workspace: co.Workspace})
		})
	})
}

// PlanTrial reads the trials so far, and picks the next or concludes.
func (a *Activities) PlanTrial(ctx context.Context, in PlanInput) (PlanResult, error) {
	out, err := withSearch(ctx, a, in.SearchRef, func(ctx context.Context, co checkout, s checktests.Search) (out PlanResult, err error) {
		plan, err := s.Plan(ctx)
		if err != nil {
			return out, err
		}
		if out.Progress.Trials = plan.Trials; plan.Next != nil {
			out.Next, out.Progress.Doing = *plan.Next, fmt.Sprintf("testing %.7s %s", plan.Next.Commit, plan.Next.Why)
		}
		if plan.Next == nil {
			out.Progress.Head, _ = co.env.defaultHead(ctx) // an outage is no reason to hold the report back
		}
		if plan.Report != nil && (plan.Next == nil || !in.KnownRed) {
			out.Progress.Reported, err = co.reportSearch(ctx, in.SearchRef, plan)
		}
		return out, err
	})
	out.Progress.ID, out.Progress.Done = in.ID, out.Next.Commit == ""
	return out, err
}

// reportSearch returns a search's report as check-tests' own, and at its end saves it as that.
func (co checkout) reportSearch(ctx context.Context, ref SearchRef, plan checktests.Plan) (*state.Reported, error) {
	s := co.env
	if err := co.addSuitesNotRun(ctx, plan.Report); err != nil {
		return nil, err
	}
	report, err := secrets.Redacted(s.vault, *plan.Report)
	if err == nil && plan.Next == nil {
		err = s.saveTestMemory(ref.Domain, report, plan.Memory)
	}
	return &state.Reported{Domain: ref.Domain, Skill: engine.CheckTests, Report: engine.TrimReport(report)}, err
}

// Trial makes one run for a search, and writes it into the journal. A retry finds it there.
func (a *Activities) Trial(ctx context.Context, in TrialInput) (None, error) {
	return withSearch(ctx, a, in.SearchRef, func(ctx context.Context, _ checkout, s checktests.Search) (None, error) {
		return None{}, s.Trial(ctx, in.Number, in.Step)
	})
}
