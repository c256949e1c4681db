package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

// runner runs a number of cycles. It keeps its place if its session has to be made again.
type runner struct {
	*app
	cycles    int
	next      int // the cycle to report next; 0 until the first is due
	last      int
	progress  progress
	shown     []string // lessons that an earlier card or command has printed
	postponed []string // approvals left waiting at the prompt
}

func newRunCommand(a *app) *cobra.Command {
	r := &runner{app: a}
	var dryRun bool
	var level int
	command := &cobra.Command{
		Use:   "run [DIR]",
		Short: "Carry open changes on, run a cycle, and print its card",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var atLevel *int
			if command.Flags().Changed("level") {
				if !dryRun || level < 0 || level > config.Autonomous {
					return usagef("--level takes 0 to 3, and only with --dry-run: `ooda level N` changes the level")
				}
				atLevel = &level
			}
			if r.cycles < 0 {
				return usagef("--cycles takes 0 (only carry changes on) or more")
			}
			p, err := a.projectFromArgs(args)
			if err != nil {
				return err
			}
			if dryRun {
				return runDryRun(command.Context(), a, p, atLevel)
			}
			if err := cmp.Or(a.prepareToRun(command.Context(), p), p.CheckNotHalted()); err != nil {
				return err
			}
			warnOfSandbox(command.Context(), a, p)
			return p.InSession(command.Context(), worker.CountedCycles, r.run)
		},
	}
	command.Flags().IntVar(&r.cycles, "cycles", 1, "how many cycles to run")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what the next cycle would choose, and do nothing")
	command.Flags().IntVar(&level, "level", 0, "with --dry-run, decide as if at this level")
	command.Flags().BoolVar(&a.json, "json", false, "print one line of JSON for each cycle")
	return command
}

func warnOfSandbox(ctx context.Context, a *app, p *operator.Project) {
	if notice := sandbox.Probe(ctx).Warning(p.Config.Sandbox.Mode); notice != "" {
		a.warn("%s", notice)
	}
}

func (r *runner) run(ctx context.Context, s *operator.Session) error {
	now, err := r.waitForCycle(ctx, s, 0)
	if err != nil {
		return err
	}
	if r.next == 0 {
		if err := r.begin(&now); err != nil || r.cycles == 0 {
			r.reportWithoutCycle(&now)
			return cmp.Or(err, haltedOrNil(&now))
		}
	}
	for ; r.next <= r.last; r.next++ {
		if err := r.allow(ctx, s, &now); err != nil {
			return err
		}
		if now, err = r.waitForCycle(ctx, s, r.next); err != nil {
			return err
		}
		if now.CycleCount < r.next {
			return whyNoCycle(&now)
		}
		if err := r.report(s, &now); err != nil {
			return err
		}
	}
	if last := decisionOf(s, &now, r.last); !now.Halt.On() && (last.Result == state.Errored || last.Result == state.TimedOut) {
		return operator.Errorf(operator.Failed, "cycle %d failed: %s", last.Cycle, last.Reason)
	}
	return haltedOrNil(&now)
}

func haltedOrNil(s *state.State) error {
	if s.Halt.On() {
		return operator.HaltedError(s.Halt.Reason)
	}
	return nil
}

// begin fixes which cycles this run is about, unless the first is not due. One that a crash cut short is due.
func (r *runner) begin(now *state.State) error {
	if r.cycles > 0 && now.Running == nil {
		if err := whyNoCycle(now); err != nil {
			return err
		}
		if due := now.NextCycleAt(time.Now()); time.Until(due) > 0 {
			return operator.Errorf(operator.NotNow, "the next cycle is due at %s, in %s (safety.min_cycle_interval_minutes). `ooda up` waits for it",
				clock(due), engine.FormatDuration(time.Until(due)))
		}
	}
	r.next, r.last = now.CycleCount+1, now.CycleCount+r.cycles
	return nil
}

// whyNoCycle returns why no cycle can start, the interval aside, or nil.
func whyNoCycle(s *state.State) error {
	switch {
	case s.Halt.On():
		return operator.HaltedError(s.Halt.Reason)
	case s.Problem != "":
		return usagef("%s", s.Problem)
	case engine.Stopped(s) != "":
		return operator.Errorf(operator.NotNow, "%s", engine.Stopped(s))
	case s.Exhausted(time.Now()):
		return operator.Errorf(operator.NotNow, "today's budget of %s is used up: work goes on at midnight UTC, or raise cost.daily_limit_usd", s.Policy.Cost.DailyLimit)
	}
	return nil
}

func (r *runner) allow(ctx context.Context, s *operator.Session, now *state.State) error {
	if wait := time.Until(now.NextCycleAt(time.Now())); wait > time.Second && now.Running == nil && whyNoCycle(now) == nil {
		r.warn("waiting %s for cycle %d", engine.FormatDuration(wait), r.next)
	}
	return s.AllowCycle(ctx, r.next)
}

// waitForCycle waits until a cycle has ended or cannot start, and all else is idle.
func (r *runner) waitForCycle(ctx context.Context, s *operator.Session, cycle int) (state.State, error) {
	for {
		now, err := s.WaitUntil(ctx, func(now *state.State) bool {
			if !r.progress.begun() {
				r.shown = now.Learned
			}
			r.progress.show(r.app, now)
			over := now.CycleCount >= cycle || now.Running == nil && whyNoCycle(now) != nil
			return over && operator.AllIdle(now)
		})
		if err != nil {
			return now, err
		}
		if asked, err := r.askAtPrompt(ctx, s, &now); err != nil || !asked {
			return now, err
		}
	}
}

// cycleJSON is a cycle's card for scripts.
type cycleJSON struct {
	state.Decision
	Status state.Status `json:"status"`
}

func (r *runner) report(s *operator.Session, now *state.State) error {
	decision, status := decisionOf(s, now, r.next), engine.StatusOf(now, time.Now())
	if decision.Main != nil && decision.Main.Commit == status.Main.Commit {
		decision.Main = &status.Main // its search has ended since
	}
	if r.json {
		return json.NewEncoder(r.out).Encode(cycleJSON{decision, status})
	}
	printCard(r.app, s.Project, decision, status, r.shown)
	r.shown = status.Learned
	return nil
}

// reportWithoutCycle tells what carrying the open changes on has come to, when no card will.
func (r *runner) reportWithoutCycle(now *state.State) {
	if r.json {
		return
	}
	out, status := r.printer(), engine.StatusOf(now, time.Now())
	if r.progress.doing != "" {
		out.health(status)
	}
	out.rows("Learned", normal, plain.Without(status.Learned, r.shown))
	if r.cycles == 0 || len(status.ForYou) > 0 {
		out.waiting(r.app, status.ForYou)
	}
}

// decisionOf finds a cycle that has ended. Beside a quick `ooda up`, only the folder may still have it.
func decisionOf(s *operator.Session, now *state.State, cycle int) state.Decision {
	log := now.Log
	if behind := now.CycleCount - cycle; behind >= len(log) {
		log, _ = s.Home.Decisions(2 * (behind + 1))
	}
	if at := slices.IndexFunc(log, func(d state.Decision) bool { return d.Cycle == cycle }); at >= 0 {
		return log[at]
	}
	return state.Decision{Cycle: cycle, Result: state.Interrupted, Reason: "its record is gone"}
}
