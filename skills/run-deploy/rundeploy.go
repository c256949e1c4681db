// Package rundeploy is the built-in skill that deploys a merged change.
package rundeploy

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
)

// Contract is the skill's SKILL.md.
//
//go:embed SKILL.md
var Contract []byte

// longestPoll is how long a running deploy goes unwatched, at most.
const longestPoll = 15 * time.Second

// Advance takes a deploy one step on: it dispatches, or looks at the run. It
// returns how long to wait before the next step, or 0 when there is none.
func Advance(
	ctx context.Context, host forge.Deployer, cfg config.Config, commit string, d state.Deploy, now time.Time,
) (state.Deploy, time.Duration, error) {
	if d.DoneAt.IsZero() {
		run, err := dispatchOrPoll(ctx, host, d, forge.Deploy{
			Workflow: cfg.DeployWorkflow, Inputs: cfg.DeployWorkflowInputs, Commit: commit, Since: d.Since, After: d.LastRun,
		})
		if refused, ok := errors.AsType[*fault.Final](err); ok { // a person decides whether to try again
			d.Failure, d.DoneAt = "the deploy met a refusal: "+refused.Reason, now
			return d, 0, nil
		}
		if err != nil {
			return d, 0, err
		}
		if d.SentAt.IsZero() {
			d.SentAt = now
		}
		switch d.Run, d.Failure = run.ID, ""; {
		case run.Verdict == forge.Green:
		case run.Verdict == forge.Red:
			d.Failure = "the deploy failed: " + run.URL
		case now.Sub(d.SentAt) >= cfg.DeployMonitorTimeout.Duration():
			d.Failure = fmt.Sprintf("the deploy did not end in %s (deploy_monitor_timeout_seconds)", cfg.DeployMonitorTimeout.Duration())
		default:
			d.RunningAt = now
			return d, min(cfg.Forge.Poll.Duration(), longestPoll), nil
		}
		d.DoneAt = now
	}
	return d, max(d.DoneAt.Add(cfg.DeployHealthWait.Duration()).Sub(now), 0), nil
}

func dispatchOrPoll(ctx context.Context, host forge.Deployer, d state.Deploy, deploy forge.Deploy) (forge.Run, error) {
	switch {
	case d.SentAt.IsZero():
		return host.Dispatch(ctx, deploy)
	case d.Run == 0:
		return host.FindRun(ctx, deploy)
	}
	return host.Run(ctx, d.Run)
}
