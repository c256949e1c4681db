// Package operator is the client with which a person reads and steers a project. It prints
// nothing and knows no exit code: it returns values, and errors of a [Kind].
package operator

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/skills"
	"github.com/ooda/ooda/worker"
)

// Project is a repository's working tree, its state folder, and the config, settings and skills in force.
type Project struct {
	Dir      string
	Place    store.Place
	Home     store.Home
	Files    trust.InForce
	Config   config.Config // the last valid one, if Broken is set
	Settings config.Settings
	Skills   skills.Registry
	Notices  []string // what is odd about files that do load
	Broken   error    // why the config or the settings do not load

	// Log gets the messages of Temporal's client, server and worker.
	Log *slog.Logger
	// Notify is told of side effects that a person should know of, such as a moved state folder.
	Notify func(format string, args ...any)

	// Via is set in a process that serves the project already. Sessions then use it, and start no server or worker.
	Via *Connection

	// sentAfter is the state's serial from before a signal whose reply has not been read yet.
	sentAfter *int
	requestID string // of that signal, where others may send the like at the same moment
}

// Open finds the repository that holds dir. It needs neither git nor a valid config.
func Open(dir string) (*Project, error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return nil, Errorf(Invalid, "there is no folder %s: give the path of a git repository", dir)
	}
	for root := start; ; root = filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			p := &Project{Dir: root, Log: slog.New(slog.DiscardHandler), Notify: func(string, ...any) {}}
			p.Reload()
			return p, nil
		}
		if root == filepath.Dir(root) {
			return nil, Errorf(Invalid, "%s is not a git repository: run `git init` and commit there, name another folder, or try `ooda demo`", start)
		}
	}
}

// edit changes the config or the settings.
func (p *Project) edit(ctx context.Context, change func() error) error {
	defer p.Reload()
	return trust.Edit(ctx, p.Place, change)
}

// SetConfig changes one key of the config.
func (p *Project) SetConfig(ctx context.Context, key string, value any) error {
	return p.edit(ctx, func() error { return store.SetConfig(p.Dir, key, value) })
}

// Reload reads the config, the settings and the skills again.
func (p *Project) Reload() {
	p.Place = store.Locate(p.Dir)
	p.Home, p.Files = p.Place.Home, trust.Load(context.Background(), p.Place)
	p.Config, p.Settings, p.Skills, p.Broken = p.Files.Config, p.Files.Settings, skills.NewRegistry(p.Files.Skills), p.Files.Err()
	p.Notices = slices.Concat(p.Files.ConfigNotices, p.Files.SettingsNotices, p.Skills.Notices())
	if p.Files.ConfigFile == "" || p.Files.ConfigErr != nil { // no config says what it is called, so it keeps the name that it ran under
		saved, _, _ := p.Home.Load()
		p.Config.Project.Name = cmp.Or(saved.Project, p.Config.Project.Name)
	}
}

// Name is project.name. It is empty if the config has never loaded.
func (p *Project) Name() string { return p.Config.Project.Name }

// Ref identifies the project to a worker.
func (p *Project) Ref() worker.ProjectRef { return worker.ProjectRef{Name: p.Name(), Dir: p.Dir} }

// Problems returns why the project may only watch, or "", and Broken.
func (p *Project) Problems() (unaccepted string, broken error) { return p.Files.Refusal(), p.Broken }

// HaltFile is the project's kill switch.
func (p *Project) HaltFile() store.Halt { return trust.HaltOf(context.Background(), p.Place) }

// CheckNotHalted returns the error with which a halted project refuses to run.
func (p *Project) CheckNotHalted() error {
	if halt := p.HaltFile().Read(); halt.Halted {
		return HaltedError(halt.Reason)
	}
	return nil
}

// HaltedError is the error of a project that is halted for a reason.
func HaltedError(reason string) error {
	return Errorf(Halted, "halted: %s\nRun `ooda resume` to go on.", reason)
}

// Snapshot returns the snapshot, brought up to date with the HALT file and the config.
func (p *Project) Snapshot() (state.State, error) {
	s, _, err := p.Home.Load()
	p.overlay(&s)
	return s, err
}

// snapshotTime is when the snapshot was written, or zero if there is none.
func (p *Project) snapshotTime() time.Time {
	if info, err := os.Stat(p.Home.SnapshotPath()); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// overlay brings a state up to date with the HALT file and the config, as the workflow would on waking.
func (p *Project) overlay(s *state.State) {
	halt := p.HaltFile().Read()
	folder := state.FolderStatus{Halted: halt.Halted, Reason: halt.Reason, Unaccepted: p.Files.Refusal()}
	if p.Broken != nil {
		folder.Problem = p.Broken.Error()
	}
	if p.Broken == nil || s.Project == "" {
		folder.Policy = new(engine.PolicyOf(p.Config, p.Skills.CycleCap(p.Config)))
		s.Project = p.Name()
	}
	engine.PreviewFolder(s, folder, time.Now())
}

// Vault holds every credential that a worker of the project would.
func (p *Project) Vault() *secrets.Vault {
	vault := secrets.OfProcess()
	vault.HoldConfigured(p.Config, p.Settings)
	return vault
}
