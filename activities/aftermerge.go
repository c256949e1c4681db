package activities

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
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
			if out.Ask = askToDeploy(c, gate); out.Ask.ID != "" {
				return out, nil
			}
		}
		out.Deploy, out.After, err = rundeploy.Advance(ctx, hosted, s.cfg, c.Commit, c.Deploy, in.Now)
		return out, err
	})
}

// askToDeploy returns the question that stands between a merge and its deploy, if one does.
func askToDeploy(c state.Change, gate Gate) state.Approval {
	var why string
	switch {
	case c.Deploy.Attempt > 0:
		why = "The last time, " + c.Deploy.Failure
	case c.Proof.StillRed:
		why = "Its tests are red"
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
	Broken string `json:"broken,omitempty"`
}

// Verify checks what was healthy before the merge: the endpoints, or else the tests.
func (a *Activities) Verify(ctx context.Context, in Step) (Verified, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Verified, error) {
		c := in.Change
		switch deployed := !c.Deploy.SentAt.IsZero(); {
		case c.Auto && len(c.Healthy) == 0:
			return s.verifyTests(ctx, in)
		case c.Auto || deployed:
			readings, err := scanhealth.Probe(ctx, s.cfg)
			var broken []string
			for _, r := range readings {
				if r.Failure != "" && (!c.Auto || slices.Contains(c.Healthy, r.Key)) {
					broken = append(broken, r.Name+" "+r.Failure)
				}
			}
			return Verified{Broken: strings.Join(broken, "; ")}, err
		}
		return Verified{}, nil
	})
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
