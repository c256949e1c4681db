package activities

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/skills"
	rundeploy "github.com/ooda/ooda/skills/run-deploy"
	scanhealth "github.com/ooda/ooda/skills/scan-health"
)

// Health is the endpoints that answer, by digest.
type Health struct {
	Healthy []string `json:"healthy,omitempty"`
}

// Baseline notes which endpoints are healthy before a merge.
func (a *Activities) Baseline(ctx context.Context, in Step) (Health, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (health Health, err error) {
		readings, err := scanhealth.Probe(ctx, s.cfg)
		for _, r := range readings {
			if r.Failure == "" {
				health.Healthy = append(health.Healthy, r.Key)
			}
		}
		return health, err
	})
}

// Deployed is where a deploy has got to. With no question and no wait, it is over.
type Deployed struct {
	Deploy state.Deploy   `json:"deploy,omitzero"`
	Ask    state.Approval `json:"ask,omitzero"`
	After  time.Duration  `json:"after_ns,omitempty"`
}

// Deploy takes the deploy of a merged change one step on, if there is to be one.
func (a *Activities) Deploy(ctx context.Context, in Step) (Deployed, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (out Deployed, err error) {
		c := in.Change
		out.Deploy = c.Deploy
		hosted, err := s.hosted(ctx)
		if err != nil || hosted == nil || s.cfg.DeployWorkflow == "" {
			return out, err
		}
		if c.Deploy.SentAt.IsZero() {
			if engine.MayWrite(s.cfg, skills.RunDeploy) != "" {
				out.Deploy.Declined = true
				return out, nil
			}
			gate, err := s.clearToWrite(ctx, c.ID)
			if err != nil {
				return out, err
			}
			doubt, wait, err := s.doubtTests(ctx, hosted, in)
			if out.After = wait; err != nil || wait > 0 {
				return out, err
			}
			if out.Ask = askToDeploy(c, gate, doubt); out.Ask.ID != "" {
				return out, nil
			}
		}
		out.Deploy, out.After, err = rundeploy.Advance(ctx, hosted, s.cfg, c.Commit, c.Deploy, in.Now)
		return out, err
	})
}

// doubtTests returns why the merged head cannot be called green, or how long to wait for its checks.
// A person may have merged it red, unfinished, or with commits that we never tested.
func (s *site) doubtTests(ctx context.Context, hosted forge.Hosted, in Step) (doubt string, wait time.Duration, err error) {
	c := in.Change
	standing, _, err := s.look(ctx, c)
	if err != nil {
		return "", 0, err
	}
	checks, err := hosted.Checks(ctx, standing.Head)
	switch ours := standing.Head == c.Pushed.Head; {
	case err != nil:
		return "", 0, err
	case checks.Verdict == forge.Red, ours && c.Proof.StillRed:
		return "Its tests are red", 0, nil
	case checks.Verdict == forge.Pending && s.awaitsChecks(in):
		return "", s.cfg.Forge.Poll.Duration(), nil
	case checks.Verdict == forge.Pending:
		return "Its checks have not finished", 0, nil
	case checks.Verdict != forge.Green && (!ours || c.Proof.Tests == nil):
		return "Nothing has tested it", 0, nil
	}
	return "", 0, nil
}

// awaitsChecks reports whether checks still have time, counted from the first step after the merge.
func (s *site) awaitsChecks(in Step) bool {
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
		fmt.Sprintf("Deploy %.8s (%s)? %s.", c.Commit, c.Action.Title, why))
	if why == "" || c.Allowed(question.ID) {
		return state.Approval{}
	}
	return question
}

// Verified is the health check after a merge.
type Verified struct {
	Broken string        `json:"broken,omitempty"`
	After  time.Duration `json:"after_ns,omitempty"` // there is no verdict yet
}

// Verify checks what was healthy before the merge: the endpoints, or else the tests.
func (a *Activities) Verify(ctx context.Context, in Step) (Verified, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Verified, error) {
		c := in.Change
		switch deployed := !c.Deploy.SentAt.IsZero(); {
		case c.Auto && len(c.Healthy) == 0 && s.cfg.TestSource == config.TestsForge:
			return s.verifyChecks(ctx, in)
		case c.Auto && len(c.Healthy) == 0:
			return s.verifyTests(ctx, in)
		case c.Auto || deployed:
			return s.verifyEndpoints(ctx, in, deployed)
		}
		return Verified{}, nil
	})
}

// staleWatch is how late a second probe may be and still say something about the merge.
const staleWatch = 5 * time.Minute

// verifyEndpoints probes at once. With no deploy of ours to wait for, it probes
// once more later, since the service may reload or be deployed by the push.
func (s *site) verifyEndpoints(ctx context.Context, in Step, deployed bool) (verified Verified, err error) {
	c := in.Change
	left := c.Deploy.Since.Add(s.cfg.DeployHealthWait.Duration()).Sub(in.Now)
	if c.Watched && !deployed && left < -staleWatch {
		return verified, nil
	}
	readings, err := scanhealth.Probe(ctx, s.cfg)
	var broken []string
	for _, r := range readings {
		if r.Failure != "" && (!c.Auto || slices.Contains(c.Healthy, r.Key)) {
			broken = append(broken, r.Name+" "+r.Failure)
		}
	}
	if verified.Broken = strings.Join(broken, "; "); verified.Broken == "" && !deployed {
		verified.After = max(left, 0)
	}
	return verified, err
}

// verifyChecks waits for CI on the merged commit. A check that failed before the
// merge too is not its doing, nor is one that was cancelled, as by a later push.
func (s *site) verifyChecks(ctx context.Context, in Step) (Verified, error) {
	hosted, err := s.hosted(ctx)
	if err != nil || hosted == nil {
		return Verified{}, err
	}
	after, err := hosted.Checks(ctx, in.Change.Commit)
	switch {
	case err != nil || after.Verdict == forge.Green:
		return Verified{}, err
	case after.Verdict == forge.Pending, after.Verdict == forge.Unknown && s.awaitsChecks(in):
		return Verified{After: s.cfg.Forge.Poll.Duration()}, nil
	}
	before, err := hosted.Checks(ctx, in.Change.Proof.Base)
	broken := slices.DeleteFunc(after.Failed, func(name string) bool {
		return slices.Contains(before.Failed, name) || slices.Contains(after.Cancelled, name)
	})
	if err != nil || len(broken) == 0 {
		return Verified{}, err
	}
	return Verified{Broken: "checks fail on the merged commit: " + strings.Join(broken, ", ")}, nil
}

func (s *site) verifyTests(ctx context.Context, in Step) (Verified, error) {
	c, command := in.Change, s.testCommand()
	if command == "" {
		return Verified{}, nil
	}
	return atBench(ctx, s, slotVerify, nil, func(b bench) (Verified, error) {
		merged := draft{Version: state.Version{Base: c.Commit}}
		result, err := b.runTests(ctx, c, merged, command, s.folder.Change(c.ID, "tests", "merged.log"))
		if err != nil || result.Counts.Green || result.Setup != "" {
			return Verified{}, err
		}
		failures := testrun.Compare(testrun.Result{Counts: state.Tests{Green: true}}, result).NewFailures
		return Verified{Broken: "tests fail on the merged commit: " + strings.Join(failures, ", ")}, nil
	})
}
