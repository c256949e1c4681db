package activities

import (
	"context"
	"errors"
	"slices"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/notify"
)

// NotifyInput is one notification.
type NotifyInput struct {
	Project string       `json:"project"`
	Notice  state.Notice `json:"notice"`
	// Earlier are those that were still waiting. They go first, so that no alarm follows its all-clear.
	Earlier []state.Notice `json:"earlier,omitempty"`
}

// Notify sends a notice to each target that has not had it. It works under HALT
// and with a broken config, of which it may be the news.
func (a *Activities) Notify(ctx context.Context, in NotifyInput) (None, error) {
	_, err := withHeartbeat(ctx, a, in.Project, func(ctx context.Context, p *ProjectEnv) (None, error) {
		_, err := a.newStepEnv(p)
		known := p.targets.Load()
		if err != nil && *known == config.Default().Notifications { // no sound config has been seen yet
			return None{}, fault.Waitf(0, "%v", err)
		}
		notices := slices.Concat(in.Earlier, []state.Notice{in.Notice})
		targets := notify.Configured(*known, p.vault)
		failures := make([]error, len(targets))
		var sending sync.WaitGroup
		for i, target := range targets { // side by side, so that a slow one delays no other
			sending.Go(func() { failures[i] = p.sendInOrder(ctx, target, notices) })
		}
		sending.Wait()
		return None{}, errors.Join(failures...)
	})
	if kind, after := KindOf(err); kind == KindWait || kind == KindFailed { // the workflow's retry policy is the patient one
		err = temporal.NewApplicationErrorWithOptions(Message(err), string(kind), temporal.ApplicationErrorOptions{NextRetryDelay: after})
	}
	return None{}, err
}

// sendInOrder stops at the first notice that is worth another try.
func (p *ProjectEnv) sendInOrder(ctx context.Context, target notify.Target, notices []state.Notice) error {
	for _, n := range notices {
		message := notify.Message{Project: p.Name, Title: p.vault.Redact(n.Title), Body: p.vault.Redact(n.Body), URL: n.URL}
		err := target.SendOnce(ctx, message, p.home.Path("cycles", "notice-"+n.Key+"."+target.Name))
		if _, final := errors.AsType[*fault.Final](err); final {
			activity.GetLogger(ctx).Error("A notification was given up", "target", target.Name, "error", p.scrub(err.Error()))
		} else if err != nil {
			return err
		}
	}
	return nil
}
