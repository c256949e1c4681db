package activities

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/notify"
)

// Delivery is one notification.
type Delivery struct {
	Project string       `json:"project"`
	Notice  state.Notice `json:"notice"`
}

// Notify sends a notice to each target that has not had it. It works under HALT, of which it may be the news.
func (a *Activities) Notify(ctx context.Context, in Delivery) (None, error) {
	_, err := attend(ctx, a, in.Project, func(ctx context.Context, p *Project) (None, error) {
		s, err := a.open(p)
		if err != nil {
			return None{}, fault.Waitf(0, "%v", err)
		}
		message := notify.Message{Project: p.Name, Title: in.Notice.Title, Body: in.Notice.Body, URL: in.Notice.URL}
		var failures []error
		for _, target := range notify.Configured(s.cfg.Notifications, s.vault) {
			err := s.deliverOnce(ctx, in.Notice.Key+"."+target.Name, func() error { return target.Send(ctx, message) })
			if _, final := errors.AsType[*fault.Final](err); final {
				activity.GetLogger(ctx).Error("A notification was refused", "target", target.Name, "error", s.scrub(err.Error()))
			} else {
				failures = append(failures, err)
			}
		}
		return None{}, errors.Join(failures...)
	})
	if kind, after := KindOf(err); kind == KindWait || kind == KindFailed { // the workflow's retry policy is the patient one
		err = temporal.NewApplicationErrorWithOptions(Why(err), string(kind), temporal.ApplicationErrorOptions{NextRetryDelay: after})
	}
	return None{}, err
}

// deliverOnce leaves a mark for each delivery. The lock keeps a run that
// continue-as-new left behind from racing its successor.
func (s *site) deliverOnce(ctx context.Context, key string, send func() error) error {
	mark := s.folder.Path("cycles", "notice-"+key)
	if err := os.MkdirAll(s.folder.Path("cycles"), 0o700); err != nil {
		return err
	}
	lock := flock.New(mark, flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if sent, err := os.ReadFile(mark); err != nil || len(sent) > 0 {
		return err
	}
	if err := send(); err != nil {
		return err
	}
	return os.WriteFile(mark, []byte("sent\n"), 0o600)
}
