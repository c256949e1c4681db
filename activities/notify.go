package activities

import (
	"context"
	"errors"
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
		message := notify.Message{Project: p.Name, Title: p.vault.Redact(in.Notice.Title), Body: p.vault.Redact(in.Notice.Body), URL: in.Notice.URL}
		targets := notify.Configured(*known, p.vault)
		failures := make([]error, len(targets))
		var sending sync.WaitGroup
		for i, target := range targets { // side by side, so that a slow one delays no other
			sending.Go(func() {
				err := target.SendOnce(ctx, message, p.home.Path("cycles", "notice-"+in.Notice.Key+"."+target.Name))
				if _, final := errors.AsType[*fault.Final](err); final {
					activity.GetLogger(ctx).Error("A notification was given up", "target", target.Name, "error", p.scrub(err.Error()))
				} else {
					failures[i] = err
				}
			})
		}
		sending.Wait()
		return None{}, errors.Join(failures...)
	})
	if kind, after := KindOf(err); kind == KindWait || kind == KindFailed { // the workflow's retry policy is the patient one
		err = temporal.NewApplicationErrorWithOptions(Message(err), string(kind), temporal.ApplicationErrorOptions{NextRetryDelay: after})
	}
	return None{}, err
}
