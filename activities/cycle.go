package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/notify"
	"github.com/ooda/ooda/internal/store"
)

// CycleRef identifies one cycle.
type CycleRef struct {
	Project   string    `json:"project"`
	Number    int       `json:"number"`
	StartedAt time.Time `json:"started_at"`
}

// name tells the cycle from one of the same number in a project that was started afresh.
func (c CycleRef) name() string { return fmt.Sprintf("%d-%d", c.Number, c.StartedAt.UnixMilli()) }

// CycleView is what a cycle knows so far.
type CycleView struct {
	CycleRef
	State       state.State        `json:"state"`
	Observation engine.Observation `json:"observation,omitzero"`
	Oriented    state.Oriented     `json:"oriented,omitzero"`
}

// CheckHalt is the first step of every cycle.
func (a *Activities) CheckHalt(ctx context.Context, in CycleRef) (None, error) {
	return withHalt(ctx, a, in.Project, func(_ context.Context, s *stepEnv) (None, error) {
		s.cycleWait.Store(new(limiter.Stopwatch))
		return None{}, nil
	})
}

// pruneEvery is the number of cycles between two walks of the state folder.
const pruneEvery = 10

// Observe finds the default branch's head and the domains that can run, and prunes old files.
func (a *Activities) Observe(ctx context.Context, in CycleView) (engine.Observation, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (engine.Observation, error) {
		if in.Number%pruneEvery == 1 {
			if err := s.home.Prune(in.State.OpenChanges(), s.cfg.Retention, time.Now()); err != nil {
				activity.GetLogger(ctx).Error("Old transcripts and outputs were not pruned", "error", err)
			}
		}
		o, branch := s.observe(ctx, in.Number)
		if last := s.watched.Load(); branch != "" && (last == nil || *last != branch) {
			if repo, err := git.Open(ctx, s.Dir); err == nil {
				repo.Watch(branch)
				s.watched.Store(&branch)
			}
		}
		return o, ctx.Err()
	})
}

// observe goes on without a head if the forge is out of reach: the skills that need one will say so.
func (s *stepEnv) observe(ctx context.Context, cycle int) (_ engine.Observation, branch string) {
	found, unreadable := s.defaultBranch(ctx)
	head := found.Head
	o := engine.UsableDomains(s.cfg, func(skill string) string {
		why := s.whyCannotRun(skill, cycle)
		if why == "" && skill == engine.CheckTests && s.nothingToTest(ctx, head) {
			return "no tests were detected, so set test_command"
		}
		return why
	})
	if o.Head = head; unreadable != nil {
		_, final := errors.AsType[*fault.Final](unreadable)
		o.Unreadable = state.Unreadable{Why: unreadable.Error(), Outage: !final}
	}
	if clone, ok := s.openForge.(forge.DriftReporter); ok {
		o.Drift, _ = clone.Drift(ctx) // the cycle can do without
	}
	if s.cfg.Level() == config.Autonomous { // as of the next cycle, since the first only observes
		o.NoAuthor = cmp.Or(s.whyCannotRun(engine.DevCycle, cycle+1), s.whyNoModel())
	}
	return o, found.Name
}

// Orient says what to bring up to date before deciding.
func (a *Activities) Orient(ctx context.Context, in CycleView) (state.Oriented, error) {
	return withConfig(ctx, a, in.Project, func(s *stepEnv) state.Oriented { return engine.Orient(&in.State, s.cfg, in.Observation) })
}

// Decide scores the domains and picks one.
func (a *Activities) Decide(ctx context.Context, in CycleView) (state.Choice, error) {
	return withConfig(ctx, a, in.Project, func(s *stepEnv) state.Choice { return s.decide(in) })
}

func (s *stepEnv) decide(in CycleView) state.Choice {
	engine.Apply(&in.State, state.Event{At: in.StartedAt, Oriented: &in.Oriented})
	return engine.Decide(&in.State, s.cfg, in.Observation, in.StartedAt)
}

// DryRun makes the decision that the next cycle would make now. It runs no skill and changes nothing.
// The level stands in for the config's.
func DryRun(ctx context.Context, p *ProjectEnv, current state.State, level int, now time.Time) (state.Choice, error) {
	s, err := (&Activities{}).newStepEnv(p)
	if err != nil {
		return state.Choice{}, err
	}
	s.cfg.ProgressiveComplexity.CurrentLevel = level
	current.Policy = engine.PolicyOf(s.cfg, 0)
	in := CycleView{CycleRef: CycleRef{Number: current.CycleCount + 1, StartedAt: now}, State: current.ForScoring()}
	in.Observation, _ = s.observe(ctx, in.Number)
	in.Oriented = engine.Orient(&in.State, s.cfg, in.Observation)
	return s.decide(in), nil
}

// ReflectInput is a cycle's runs, to be judged.
type ReflectInput struct {
	CycleRef
	Runs []state.Run `json:"runs,omitempty"`
}

// ReflectResult is how a cycle went, and what it taught.
type ReflectResult struct {
	Result  state.Result `json:"result"`
	Reason  string       `json:"reason,omitempty"`
	Learned []string     `json:"learned,omitempty"`
}

// Reflect judges the runs, counts their lessons into each domain's lens, and shows the monitor that a cycle has ended.
func (a *Activities) Reflect(ctx context.Context, in ReflectInput) (ReflectResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (ReflectResult, error) {
		var result ReflectResult
		result.Result, result.Reason = engine.CycleResult(in.Runs)
		var domains []string
		lessons := map[string][]state.Lesson{}
		for _, run := range in.Runs {
			if saved := s.home.Saved(run.Domain, run.Skill); saved.Run == in.name() && len(saved.Report.Lens) > 0 {
				lessons[run.Domain] = append(lessons[run.Domain], saved.Report.Lens...)
				domains = append(domains, run.Domain)
			}
		}
		slices.Sort(domains)
		for _, domain := range slices.Compact(domains) {
			lens, learned := engine.Learn(s.home.Lens(domain), lessons[domain], in.Number, in.StartedAt)
			if err := store.WriteJSON(s.home.LensPath(domain), lens); err != nil {
				return result, err
			}
			result.Learned = append(result.Learned, learned...)
		}
		if err := notify.Heartbeat(ctx, s.cfg.Notifications, s.vault); err != nil {
			result.Learned = append(result.Learned, "the heartbeat was not sent: "+err.Error())
		}
		return result, nil
	})
}
