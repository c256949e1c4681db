package activities

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/skills"
	rundeploy "github.com/ooda/ooda/skills/run-deploy"
)

// DeployResult is where a deploy has got to. With no question and no wait, it is over.
type DeployResult struct {
	Deploy state.Deploy   `json:"deploy,omitzero"`
	Ask    state.Approval `json:"ask,omitzero"`
	After  time.Duration  `json:"after_ns,omitempty"`
}

// Deploy takes the deploy of a merged change one step on, if there is to be one.
func (a *Activities) Deploy(ctx context.Context, in StepInput) (DeployResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (out DeployResult, err error) {
		c := in.Change
		out.Deploy = c.Deploy
		deployer, err := forgeAs[forge.Deployer](ctx, s)
		if err == nil && c.BranchLeft {
			s.removeBranch(ctx, c)
		}
		if err != nil || deployer == nil || s.cfg.DeployWorkflow == "" {
			return out, err
		}
		if c.Deploy.SentAt.IsZero() {
			if engine.MayWrite(s.cfg, skills.RunDeploy) != "" {
				out.Deploy.Declined = true
				return out, nil
			}
			gate, err := s.checkBeforeWrite(ctx, c.ID)
			if err != nil {
				return out, err
			}
			doubt, wait, err := s.whyNotGreen(ctx, in)
			if out.After = wait; err != nil || wait > 0 {
				return out, err
			}
			if out.Ask = askToDeploy(c, gate, doubt); out.Ask.ID != "" {
				return out, nil
			}
		}
		out.Deploy, out.After, err = rundeploy.Advance(ctx, deployer, s.cfg, c.Commit, c.Deploy, in.Now)
		return out, err
	})
}

// whyNotGreen returns why the merged head cannot be called green, or how long to wait for its checks.
// A person may have merged it red, unfinished, or with commits that we never tested.
func (s *stepEnv) whyNotGreen(ctx context.Context, in StepInput) (doubt string, wait time.Duration, err error) {
	c := in.Change
	status, _, err := s.proposalStatus(ctx, c)
	if err != nil {
		return "", 0, err
	}
	var checks forge.Checks
	if ci, ok := s.openForge.(forge.CI); ok {
		checks, err = ci.Checks(ctx, status.Head)
	}
	switch ours := status.Head == c.Pushed.Head; {
	case err != nil:
		return "", 0, err
	case checks.Verdict == forge.Red, ours && c.Proof.StillRed:
		return "Its tests are red", 0, nil
	case checks.Verdict == forge.Pending && s.awaitsChecks(in):
		return "", s.cfg.Forge.Poll.Duration(), nil
	case checks.Verdict == forge.Pending:
		return "Its checks have not finished", 0, nil
	case checks.Verdict != forge.Green && (!ours || c.Proof.Tests == nil || !c.Proof.Tests.Green):
		return "Nothing has tested it", 0, nil
	}
	return "", 0, nil
}

// awaitsChecks reports whether checks still have time, counted from the first step after the merge.
func (s *stepEnv) awaitsChecks(in StepInput) bool {
	return in.Now.Sub(in.Change.Deploy.Since) < s.cfg.Forge.ChecksDeadline.Duration()
}

// askToDeploy returns the question that stands between a merge and its deploy, if one does.
func askToDeploy(c state.Change, gate Gate, doubt string) state.Approval {
	var why string
	switch {
	case c.Deploy.Attempt > 0:
		why = "The last time, " + c.Deploy.Failure
	case doubt != "":
		why = doubt
	case gate.Critical:
		why = "A critical alert stands"
	}
	question := engine.Ask(c.ID, state.ApproveDeploy, engine.Digest(c.Commit, strconv.Itoa(c.Deploy.Attempt)),
		fmt.Sprintf("Deploy %.8s (%s)? %s.", c.Commit, c.Title(), why))
	if why == "" || c.Allowed(question.ID) {
		return state.Approval{}
	}
	return question
}
