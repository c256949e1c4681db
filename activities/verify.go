package activities

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/testrun"
	scanhealth "github.com/ooda/ooda/skills/scan-health"
)

// BaselineResult is the endpoints that answer, by digest.
type BaselineResult struct {
	Healthy []string  `json:"healthy,omitempty"`
	Probed  time.Time `json:"probed,omitzero"`
}

// ProbeBaseline notes which endpoints are healthy before a merge.
func (a *Activities) ProbeBaseline(ctx context.Context, in StepInput) (BaselineResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (health BaselineResult, err error) {
		readings, err := scanhealth.Probe(ctx, s.cfg)
		for _, r := range readings {
			if r.Failure == "" {
				health.Healthy = append(health.Healthy, r.Key)
			}
		}
		if len(readings) > 0 {
			health.Probed = workflowNow(ctx, in.Now)
		}
		return health, err
	})
}

// VerifyResult is the health check after a merge.
type VerifyResult struct {
	engine.Health
	After time.Duration `json:"after_ns,omitempty"` // there is no verdict yet
}

// Verify checks what was healthy before the merge: the endpoints, or else the tests.
func (a *Activities) Verify(ctx context.Context, in StepInput) (VerifyResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (VerifyResult, error) {
		verified, err := s.verify(ctx, in)
		if c := in.Change; err == nil && c.AutoMerge && verified.Broken != "" && verified.Doubt == "" {
			if head, err := s.defaultHead(ctx); err == nil && head != c.Commit { // in an outage, the revert finds that out
				verified.Doubt = commitOnTop
			}
		}
		return verified, err
	})
}

func (s *stepEnv) verify(ctx context.Context, in StepInput) (VerifyResult, error) {
	c := in.Change
	switch deployed := !c.Deploy.SentAt.IsZero(); {
	case c.AutoMerge && len(c.Healthy) == 0 && s.cfg.TestSource == config.TestsForge:
		return s.verifyChecks(ctx, in)
	case c.AutoMerge && len(c.Healthy) == 0:
		return s.verifyTests(ctx, in)
	case c.AutoMerge || deployed:
		return s.verifyEndpoints(ctx, in, deployed)
	}
	return VerifyResult{}, nil
}

// verifyEndpoints probes at once. With no deploy of ours to wait for, it probes
// once more later, since the service may reload or be deployed by the push.
func (s *stepEnv) verifyEndpoints(ctx context.Context, in StepInput, deployed bool) (verified VerifyResult, err error) {
	c := in.Change
	now, wait := workflowNow(ctx, in.Now), s.cfg.DeployHealthWait.Duration()
	if c.AutoMerge {
		verified.Doubt = engine.WatchDoubt(&c, wait, now)
	}
	readings, err := scanhealth.Probe(ctx, s.cfg)
	var broken []string
	for _, r := range readings {
		if r.Failure != "" && (!c.AutoMerge || slices.Contains(c.Healthy, r.Key)) {
			broken = append(broken, r.Name+" "+r.Failure)
		}
	}
	if verified.Broken = strings.Join(broken, "; "); verified.Health == (engine.Health{}) && !deployed {
		verified.After = max(c.Deploy.Since.Add(wait).Sub(now), 0)
	}
	return verified, err
}

// verifyChecks waits for CI on the merged commit. A check that failed before the
// merge too is not its doing, nor is one that was cancelled, as by a later push.
func (s *stepEnv) verifyChecks(ctx context.Context, in StepInput) (VerifyResult, error) {
	ci, err := forgeAs[forge.CI](ctx, s)
	if err != nil || ci == nil {
		return VerifyResult{}, err
	}
	after, err := ci.Checks(ctx, in.Change.Commit)
	switch {
	case err != nil || after.Verdict == forge.Green:
		return VerifyResult{}, err
	case after.Verdict != forge.Red && s.awaitsChecks(in):
		return VerifyResult{After: s.cfg.Forge.Poll.Duration()}, nil
	case after.Verdict == forge.Pending: // all other work waits for this
		return VerifyResult{Health: engine.Health{Doubt: "its checks had not finished by forge.checks_deadline_minutes"}}, nil
	}
	before, err := ci.Checks(ctx, in.Change.Proof.Base)
	broken := slices.DeleteFunc(after.Failed, func(name string) bool {
		return slices.Contains(before.Failed, name) || slices.Contains(after.Cancelled, name)
	})
	if err != nil || len(broken) == 0 {
		return VerifyResult{}, err
	}
	return VerifyResult{Health: engine.Health{Broken: "checks fail on the merged commit: " + strings.Join(broken, ", "), Doubt: after.Doubt}}, nil
}

func (s *stepEnv) verifyTests(ctx context.Context, in StepInput) (VerifyResult, error) {
	c, command := in.Change, s.testCommand()
	if command == "" {
		return VerifyResult{}, nil
	}
	return withCheckout(ctx, s, slotVerify, nil, func(co checkout) (VerifyResult, error) {
		result, err := co.runTests(ctx, c, bareCommit(c.Commit), command, s.home.Change(c.ID, "tests", "merged.log"))
		if err != nil || result.Verdict != state.Red || result.Doubt() != "" {
			return VerifyResult{}, err
		}
		found := engine.Health{Broken: "tests fail on the merged commit: " + plain.List(result.Failing(), namesBytes)}
		// The same files passed before the merge, so the surroundings may have changed since.
		control, err := co.runTests(ctx, c, bareCommit(c.Proof.Base), command, s.home.Change(c.ID, "tests", "control.log"))
		// A fix's base was red anyway, so there it also takes a release since the fix passed.
		explained := !c.Action.MendsTests || otherSetup(s.lastGreen().Result, result)
		if err == nil && (control.Verdict == state.Unknown || explained && len(testrun.Compare(control, result, nil).NewFailures) == 0) {
			found.Doubt = "the commit before it does no better now"
		}
		return VerifyResult{Health: found}, err
	})
}
