// Package embedded runs a real Temporal server, and its web UI, inside this
// process: on loopback, with SQLite. No other package imports the server.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
)

// Namespace is the one namespace that the server has.
const Namespace = "default"

// ErrRunning means that another server owns the folder. It may still be
// starting, or already stopping, so Find need not see it.
var ErrRunning = errors.New("another process runs the embedded Temporal server of this project")

// Options says where and how a server runs.
type Options struct {
	Dir string // holds the database, its lock and schema version, and server.json
	UI  bool
	// Port and UIPort are preferences: any free port stands in for 0, or for
	// one that is taken.
	Port, UIPort int
	// AllowUsers names the other users of the machine who may connect; only Linux
	// refuses the rest. It is asked again when one calls, and may be nil.
	AllowUsers func() []string
	// Shared lets in the clients of other projects than the one that keeps its state in Dir.
	Shared bool
	Log    *slog.Logger // may be nil
}

// Server is a running server.
type Server struct {
	info     Info
	access   *access
	undo     []func() // in the order of starting
	stopOnce sync.Once
}

// Start returns once the server takes calls. ctx bounds only the start: the
// server runs until Stop.
func Start(ctx context.Context, opts Options) (*Server, error) {
	s := &Server{info: Info{PID: os.Getpid()}}
	if err := s.start(ctx, opts); err != nil {
		s.Stop()
		if errors.Is(err, ErrRunning) {
			return nil, err
		}
		return nil, fmt.Errorf("start the embedded Temporal server: %w", err)
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, opts Options) error {
	dir, err := filepath.Abs(opts.Dir)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if err := s.own(dir); err != nil {
		return err
	}
	if s.access, err = newAccess(dir, opts); err != nil {
		return err
	}
	if err := prepareDatabase(ctx, dir); err != nil {
		return err
	}
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	if err := s.startServices(ctx, dir, opts.Port, log); err != nil {
		return err
	}
	if opts.UI {
		if err := s.startUI(opts.UIPort, log); err != nil {
			return fmt.Errorf("web UI: %w", err)
		}
	}
	return s.announce(ctx, dir)
}

// own takes the lock that makes this process the database's only user.
func (s *Server) own(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return ErrRunning
	}
	s.onStop(func() { _ = lock.Unlock() })
	return nil
}

func (s *Server) onStop(undo func()) { s.undo = append(s.undo, undo) }

// Info says where the server listens.
func (s *Server) Info() Info {
	info := s.info
	info.Ports = slices.Clone(info.Ports)
	return info
}

// Stop ends the calls in flight, stops the server and frees the folder for the
// next one. It may be called more than once.
func (s *Server) Stop() {
	s.stopOnce.Do(func() {
		for _, undo := range slices.Backward(s.undo) {
			undo()
		}
	})
}
