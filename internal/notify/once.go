package notify

import (
	"context"
	"errors"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/internal/fault"
)

const lockPoll = 50 * time.Millisecond

// SendOnce is Send for a caller that retries, and may crash. None of the
// services takes an idempotency key, so the file at mark records the moment at
// which the request leaves. From then on the message counts as delivered,
// unless the target refuses it or hangs up.
func (t Target) SendOnce(ctx context.Context, msg Message, mark string) error {
	if err := os.MkdirAll(filepath.Dir(mark), 0o700); err != nil {
		return err
	}
	lock := flock.New(mark, flock.SetPermissions(0o600)) // an attempt that was given up for lost may still be running
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if sent, err := os.ReadFile(mark); err != nil || len(sent) > 0 {
		return err
	}
	var marking sync.Once // the trace may fire after Send has returned
	left := false
	record := func() { left = os.WriteFile(mark, []byte("sent\n"), 0o600) == nil }
	err := t.Send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(wrote httptrace.WroteRequestInfo) {
		if wrote.Err == nil {
			marking.Do(record)
		}
	}}), msg)
	marking.Do(func() {})
	switch _, silent := errors.AsType[noReplyError](err); {
	case err == nil:
		if !left { // a second write would empty the mark first, and a crash just then would repeat the message
			record()
		}
		return nil
	case left && silent:
		return fault.Finalf("%s got the message and did not answer; it is not sent twice", t.Name)
	case left && ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return err
	}
	return errors.Join(err, os.Truncate(mark, 0))
}
