package notify

import (
	"bytes"
	"context"
	"errors"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/internal/fault"
)

const lockPoll = 50 * time.Millisecond

// What a mark holds: a line for each request that left and got no answer, and one once a request has succeeded.
const (
	markLeft = "left\n"
	markSent = "sent\n"
)

// A target that takes every message and never answers is given up after maxUnanswered copies, so that
// it holds up no later message. A caller that comes back after unansweredRest may send one more.
const (
	maxUnanswered  = 3
	unansweredRest = 10 * time.Minute
)

// SendOnce is Send for a caller that retries, and may crash. None of the services takes an
// idempotency key, so the file at mark records each request as it leaves. A message
// whose fate is unknown is sent again, and says that it may be a repeat.
func (t Target) SendOnce(ctx context.Context, msg Message, mark string) error {
	if err := os.MkdirAll(filepath.Dir(mark), 0o700); err != nil {
		return err
	}
	lock := flock.New(mark, flock.SetPermissions(0o600)) // an attempt that was given up for lost may still be running
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	before, err := os.ReadFile(mark)
	if err != nil || bytes.Contains(before, []byte(markSent)) {
		return err
	}
	info, err := os.Stat(mark)
	if err != nil {
		return err
	}
	if copies := bytes.Count(before, []byte(markLeft)); copies >= maxUnanswered && time.Since(info.ModTime()) < unansweredRest {
		return fault.Finalf("%s took the message %d times and never answered", t.Name, copies)
	}
	file, err := os.OpenFile(mark, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	msg.Repeat = len(before) > 0
	var left atomic.Bool
	// The mark comes before the first byte, or a crash between the two would repeat the message unmarked.
	err = t.Send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		if !left.Swap(true) {
			_, _ = file.WriteString(markLeft) // on a full disk, the message matters more
		}
	}}), msg)
	switch _, unanswered := errors.AsType[noReplyError](err); {
	case err == nil:
		_, _ = file.WriteString(markSent)
		return nil
	case unanswered || ctx.Err() != nil:
		return err
	}
	return errors.Join(err, file.Truncate(int64(len(before))))
}
