package activities

import (
	"context"
	"errors"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
)

// RecheckInput is the input of Recheck.
type RecheckInput struct {
	Project   string    `json:"project"`
	StartedAt time.Time `json:"started_at"`
}

// Recheck runs check-tests on the head with setup from nothing. It follows no chain, so it starts no change.
func (a *Activities) Recheck(ctx context.Context, in RecheckInput) (state.Rechecked, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (out state.Rechecked, err error) {
		if out.Head, err = s.defaultHead(ctx); err != nil {
			return out, err
		}
		link := ChainLink{Domain: engine.TestDomain(s.cfg), Skill: engine.CheckTests}
		if link.Domain == "" {
			out.Failure = engine.NoTestDomain
			return out, nil
		}
		result, err := s.act(ctx, ActInput{CycleRef: CycleRef{Project: in.Project, StartedAt: in.StartedAt}, ChainLink: link, Head: out.Head, Fresh: true})
		if final, ok := errors.AsType[*fault.Final](err); ok {
			out.Failure = final.Reason
			return out, nil
		}
		if out.Reported = result.Reported; out.Reported == nil {
			out.Failure = result.Run.Summary
		}
		return out, err
	})
}
