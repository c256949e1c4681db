package starter

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// project is a repository's folder and its config.
type project struct {
	dir      string
	place    store.Place
	folder   store.Home
	files    trust.InForce
	cfg      config.Config // the last sound one, if broken is set
	skills   skills.Registry
	settings config.Settings
	notices  []string
	broken   error
	// ordering is the state's serial before a signal whose note has not been read yet.
	ordering *int
}

// locate finds the repository that holds dir. It needs neither git nor a sound config.
func locate(dir string) (*project, error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return nil, exitf(exitUsage, "there is no folder %s: give the path of a git repository", dir)
	}
	for root := start; ; root = filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			p := &project{dir: root}
			p.reload()
			return p, nil
		}
		if root == filepath.Dir(root) {
			return nil, exitf(exitUsage, "%s is not a git repository: run `git init` and commit there, name another folder, or try `ooda demo`", start)
		}
	}
}

// project returns the project that the command is about, whatever state its config is in.
func (a *app) project() (*project, error) { return locate(a.dir) }

// configured is project for a command that needs a sound config.
func (a *app) configured() (*project, error) {
	p, err := a.project()
	if err != nil {
		return nil, err
	}
	return p, p.broken
}

// projectIn is project for the commands that also take the folder as an argument.
func (a *app) projectIn(args []string) (*project, error) {
	if len(args) == 1 {
		a.dir = a.resolve(args[0])
	}
	return a.project()
}

// configuredIn is projectIn for a command that needs a sound config, and changes nothing.
func (a *app) configuredIn(args []string) (*project, error) {
	p, err := a.projectIn(args)
	if err != nil {
		return nil, err
	}
	a.warnOf(p.notices)
	return p, cmp.Or(p.broken, p.place.Unimported())
}

// resolve reads a relative path as git does: from the folder that -C names.
func (a *app) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}

func (a *app) projectWithDomain(domain string) (*project, error) {
	p, err := a.configured()
	if err != nil {
		return nil, err
	}
	if _, known := p.cfg.Domains[domain]; !known {
		return nil, exitf(exitUsage, "there is no domain %q: the config has %s", domain, strings.Join(slices.Sorted(maps.Keys(p.cfg.Domains)), ", "))
	}
	return p, nil
}

// prepare finds the project, and readies it to be run. With no config, that writes nothing in the working tree.
func (a *app) prepare(ctx context.Context, args []string) (*project, error) {
	p, err := a.projectIn(args)
	if err != nil {
		return nil, err
	}
	if err := p.ready(ctx, a.warn); err != nil {
		return nil, err
	}
	a.warnOf(p.notices)
	if !config.Exists(p.dir) {
		a.warn("there is no config, so it only watches, with the commands that it detects. `%s init` writes one.", a.self())
	}
	return p, nil
}

// editable finds the project, and gives it a config if it has none.
func (a *app) editable(ctx context.Context) (*project, error) {
	p, err := a.configured()
	if err == nil && !config.Exists(p.dir) {
		err = initialise(ctx, p, false, a.warn)
	} else if err == nil {
		err = p.ready(ctx, a.warn)
	}
	if err != nil {
		return nil, err
	}
	a.warnOf(p.notices)
	return p, nil
}

// edit changes the config or the settings.
func (p *project) edit(ctx context.Context, change func() error) error {
	defer p.reload()
	return trust.Edit(ctx, p.place, change)
}

// set changes one key of the config.
func (p *project) set(ctx context.Context, key string, value any) error {
	return p.edit(ctx, func() error { return config.Set(p.dir, key, value) })
}

// warnOf prints what is odd about a config or settings that load.
func (a *app) warnOf(notices []string) {
	for _, notice := range notices {
		a.warn("%s", notice)
	}
}

func (p *project) reload() {
	p.place = store.Locate(p.dir)
	p.folder, p.files = p.place.Home, trust.Load(context.Background(), p.place)
	p.cfg, p.settings, p.skills, p.broken = p.files.Config, p.files.Settings, skills.NewRegistry(p.files.Skills), p.files.Err()
	p.notices = slices.Concat(p.files.ConfigNotices, p.files.SettingsNotices, p.skills.Notices())
	if p.files.ConfigFile == "" || p.files.ConfigErr != nil { // no config says what it is called, so it keeps the name that it ran under
		saved, _, _ := p.folder.Load()
		p.cfg.Project.Name = cmp.Or(saved.Project, p.cfg.Project.Name)
	}
}

func (p *project) name() string { return p.cfg.Project.Name }

func (p *project) served() worker.Project { return worker.Project{Name: p.name(), Dir: p.dir} }

func (p *project) halt() store.Halt { return trust.HaltOf(context.Background(), p.place) }

// notHalted returns the error with which a halted project refuses to run.
func (p *project) notHalted() error {
	if halt := p.halt().Look(); halt.Halted {
		return haltedError(halt.Reason)
	}
	return nil
}

func haltedError(reason string) error {
	return exitf(exitHalted, "halted: %s\nRun `ooda resume` to go on.", reason)
}

// saved returns the snapshot, brought up to date with the folder.
func (p *project) saved() (state.State, error) {
	s, _, err := p.folder.Load()
	p.overlay(&s)
	return s, err
}

func (p *project) snapshotTime() time.Time {
	if info, err := os.Stat(p.folder.SnapshotPath()); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// overlay shows in a state what the Project would see if it looked now.
func (p *project) overlay(s *state.State) {
	halt := p.halt().Look()
	sight := state.Sight{Halted: halt.Halted, Reason: halt.Reason, Unaccepted: p.files.Refusal()}
	if p.broken != nil {
		sight.Problem = p.broken.Error()
	}
	if p.broken == nil || s.Project == "" {
		sight.Policy = new(engine.PolicyOf(p.cfg, p.skills.CycleCap(p.cfg)))
		s.Project = p.name()
	}
	engine.Glance(s, sight, time.Now())
}

// vault holds every credential that a worker of the project would.
func (p *project) vault() *secrets.Vault {
	vault := secrets.OfProcess()
	vault.HoldConfigured(p.cfg, p.settings)
	return vault
}
