package worker

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/workflows"
)

const (
	// tick is how often a project with running work is checked for HALT.
	tick = 50 * time.Millisecond
	// idleTicks spaces out the checks of an idle project for HALT, and of a busy one's config.
	idleTicks = 20
	// idleConfigTicks spaces out those of an idle one's config, which is read again before any work.
	idleConfigTicks = 5 * idleTicks
	// fewProjects is how many are all checked as if they were busy.
	fewProjects = 20

	signalTimeout = 5 * time.Second
)

// watcher stops running work when a HALT file appears, with no help from
// Temporal. It also wakes the workflow when HALT or the config changes.
type watcher struct {
	projects []*servedProject
	client   client.Client
	log      *slog.Logger
	toWake   chan *servedProject // holds each project at most once, so it is never full
}

func newWatcher(projects []*servedProject, c client.Client, log *slog.Logger) *watcher {
	return &watcher{projects: projects, client: c, log: log, toWake: make(chan *servedProject, len(projects))}
}

func (w *watcher) poll(ctx context.Context) {
	stamps := make([]configStamp, len(w.projects))
	for i, p := range w.projects {
		stamps[i] = configStampOf(p.Place())
	}
	ticks := time.Tick(tick)
	for n := 0; ; n++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		var queued []*servedProject
		for i, p := range w.projects {
			busy, second := len(w.projects) <= fewProjects || p.Busy(), (n+i)%idleTicks == 0
			if busy && second || (n+i)%idleConfigTicks == 0 {
				if now := configStampOf(p.Place()); now != stamps[i] {
					stamps[i] = now
					p.ReloadHalt()
					w.wake(p)
				}
			}
			switch {
			case busy && p.Queued():
				queued = append(queued, p)
			case busy || second:
				w.checkHalt(p)
			}
		}
		// These come last, or the ending of a long queue would hold up the kill of what runs.
		for _, p := range queued {
			w.checkHalt(p)
		}
	}
}

func (w *watcher) checkHalt(p *servedProject) {
	halted := p.Halted()
	if halted || p.Busy() && p.Moved() {
		p.Interrupt()
	}
	if p.HaltChanged(halted) {
		w.wake(p)
		if halted {
			go p.StopTools()
		}
	}
}

func (w *watcher) wake(p *servedProject) {
	if !p.wakeQueued.Swap(true) {
		w.toWake <- p
	}
}

// sendWakes delivers the signals apart from the polling, which must never wait for Temporal.
func (w *watcher) sendWakes(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case p := <-w.toWake:
			p.wakeQueued.Store(false)
			attempt, cancel := context.WithTimeout(ctx, signalTimeout)
			if err := w.client.SignalWorkflow(attempt, workflows.ProjectID(p.Name), "", workflows.SignalWake, nil); err != nil {
				w.log.Debug("A project was not told to look, and will be told again", "project", p.Name, "error", err)
				time.AfterFunc(signalTimeout, func() { w.wake(p) })
			}
			cancel()
		}
	}
}

// configStamp changes whenever the config or the settings are saved, or accepted.
type configStamp [4]struct{ modified, size int64 }

func configStampOf(place store.Place) (s configStamp) {
	dir := place.Tree
	for i, path := range []string{filepath.Join(dir, "config.json"), filepath.Join(dir, "ooda.json"), config.SettingsPath(dir), trust.AcceptedPath(place)} {
		if info, err := os.Stat(path); err == nil {
			s[i].modified, s[i].size = info.ModTime().UnixNano(), info.Size()
		}
	}
	return s
}
