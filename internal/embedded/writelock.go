package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"go.temporal.io/api/serviceerror"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

const (
	// lockPatience is how long another program may write before that is reported.
	lockPatience = 3 * time.Second
	// replyMargin is how long before its deadline a call is told what it waits for.
	replyMargin = time.Second
	// walWriteLock is the byte of the -shm file that a writer locks: see sqlite.org/walformat.html.
	walWriteLock = 120
)

func lockedError(file, holder string) error {
	return fmt.Errorf("%s holds a write lock on %s: close that program, or end its transaction", holder, file)
}

// writeLock sees another process's write lock on the database of a running
// server, which would otherwise show only as calls that time out.
type writeLock struct {
	file string
	shm  int
}

// open needs the database to be open already. The descriptor is never
// closed: that would drop the locks of SQLite's connections, which the server
// keeps for the life of the process.
func (w *writeLock) open(dir string) (err error) {
	w.file = filepath.Join(dir, databaseFile)
	if w.shm, err = unix.Open(w.file+"-shm", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("open %s-shm: %w", w.file, err)
	}
	return nil
}

// held returns an error that names the holder, if there is one. The kernel leaves out our own locks.
func (w *writeLock) held() error {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: walWriteLock, Len: 1}
	if unix.FcntlFlock(uintptr(w.shm), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return nil
	}
	if lock.Pid <= 0 { // as for a process in another container
		return lockedError(w.file, "another program")
	}
	return lockedError(w.file, fmt.Sprintf("another program (process %d)", lock.Pid))
}

// watch logs each lock that lasts, since no call need be waiting to hear of it.
func (w *writeLock) watch(ctx context.Context, log *slog.Logger) {
	tick := time.Tick(time.Second)
	var heldFor time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if err := w.held(); err == nil {
			heldFor = 0
		} else if heldFor += time.Second; heldFor == lockPatience {
			log.Error("Work waits for the database", "error", err.Error())
		}
	}
}

// explain lets a call wait for the lock as long as it can, and then fails it
// with the cause. The code is one that clients do not retry until they time out.
func (w *writeLock) explain(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) > replyMargin {
		defer time.AfterFunc(time.Until(deadline)-replyMargin, func() {
			if w.held() != nil {
				cancel()
			}
		}).Stop()
	}
	reply, err := handle(ctx, request)
	switch serviceerror.ToStatus(err).Code() {
	case codes.Canceled, codes.DeadlineExceeded, codes.Unavailable, codes.ResourceExhausted, codes.Internal, codes.Unknown:
		if locked := w.held(); locked != nil {
			return nil, serviceerror.NewFailedPrecondition(locked.Error())
		}
	}
	return reply, err
}
