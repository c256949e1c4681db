package embedded

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/internal/store"
)

const (
	lockFile = "temporal.lock"
	infoFile = "server.json"
)

// Info says where a server listens.
type Info struct {
	Address string `json:"address"`      // host:port, for clients
	UI      string `json:"ui,omitempty"` // a URL; empty without the UI
	Ports   []int  `json:"ports"`        // every port that it listens on
	PID     int    `json:"pid"`
}

// announce writes server.json and locks it for as long as the server runs, so
// that a file left by a crash is never believed. It is a lock apart from the
// database's, so that Find cannot be mistaken for an owner.
func (s *Server) announce(ctx context.Context, dir string) error {
	file := filepath.Join(dir, infoFile)
	if err := store.WriteJSON(file, s.info); err != nil {
		return err
	}
	lock := flock.New(file)
	s.onStop(func() {
		_ = os.Remove(file)
		_ = lock.Unlock()
	})
	_, err := lock.TryLockContext(ctx, time.Millisecond)
	return err
}

// Find returns the server that is taking calls for dir, if there is one. It
// starts nothing and writes nothing.
func Find(dir string) (Info, bool) {
	file := filepath.Join(dir, infoFile)
	probe := flock.New(file, flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Close()
	if free || err != nil {
		return Info{}, false
	}
	info, found, _ := store.ReadJSON[Info](file) // one that cannot be read names no server
	return info, found
}
