// Package trust decides which config, settings and skills are in force. They
// stay in the working tree, where any branch can replace them, so one that git
// tracks counts only with the content that the operator has accepted.
package trust

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
)

// The keys of the two files' records. A skill's is made from its name.
const (
	configKey   = "config"
	settingsKey = "settings"
)

// InForce is what a project runs with.
type InForce struct {
	// Config is the last sound one if ConfigErr is set, or else the defaults with no name.
	Config      config.Config
	ConfigFile  string // its name; "" if there is none
	ConfigErr   error
	Settings    config.Settings
	SettingsErr error
	Skills      []Skill

	ConfigNotices, SettingsNotices []string
	// Unaccepted is the paths whose content does not count yet. While there are any, nothing is written or spent.
	Unaccepted []string

	items []item
}

// Err is why no work can be done, or nil.
func (f InForce) Err() error { return errors.Join(f.ConfigErr, f.SettingsErr) }

// Refusal says why nothing may be written or spent, or is "".
func (f InForce) Refusal() string {
	if len(f.Unaccepted) == 0 {
		return ""
	}
	return fmt.Sprintf("nothing is written or spent until you run `ooda trust`, to review and accept %s", strings.Join(f.Unaccepted, ", "))
}

// item is the config, the settings or a skill, as the working tree has it now.
type item struct {
	key, path string
	files     Files
	err       error // why it cannot be read
	trusted   bool  // it is the operator's own, or accepted
	tracked   bool
}

// loader reads a project's files.
type loader struct {
	store.Place
	// acceptAll shows the working tree as if all of it were accepted, and records nothing.
	acceptAll bool
}

// Load returns what is in force, and keeps a copy of a sound config and settings.
func Load(ctx context.Context, place store.Place) InForce {
	return loader{Place: place, acceptAll: place.Released}.load(ctx) // a release took its orders from the tree as it is
}

// Preview returns what would be in force if the working tree's files were accepted.
func Preview(ctx context.Context, place store.Place) InForce {
	return loader{Place: place, acceptAll: true}.load(ctx)
}

func (l loader) load(ctx context.Context) (f InForce) {
	l.loadConfig(ctx, &f)
	l.loadSettings(ctx, &f)
	l.loadSkills(ctx, &f)
	return f
}

// read reads the config or the settings, and decides whether that content is trusted.
func (l loader) read(ctx context.Context, key string, readFile func(tree string) (name string, data []byte, err error)) item {
	get := func() item {
		it := item{key: key}
		var data []byte
		if it.path, data, it.err = readFile(l.Tree); it.path != "" {
			it.files = Files{it.path: {Data: data}}
		}
		return it
	}
	it := get()
	if it.path == "" {
		return it
	}
	it.tracked = git.Tracks(ctx, l.Tree, it.path)
	if again := get(); !it.tracked && !again.files.equal(it.files) && ctx.Err() == nil { // git's answer may be about other content
		return l.read(ctx, key, readFile)
	}
	it.trusted = !it.tracked || l.acceptAll || it.err == nil && it.files.equal(recordOf(l.Place, key, accepted).read())
	return it
}

func (l loader) loadConfig(ctx context.Context, f *InForce) {
	it, kept := l.read(ctx, configKey, store.ReadConfig), recordOf(l.Place, configKey, last)
	f.items = append(f.items, it)
	parse := func(files Files) (config.Config, []string, error) {
		name, data := files.only()
		f.ConfigFile = name
		return config.Parse(store.ConfigFolder(l.Tree), name, data)
	}
	if it.trusted {
		if f.Config, f.ConfigNotices, f.ConfigErr = parse(it.files); it.err == nil && f.ConfigErr == nil {
			l.keep(kept, it.files)
			return
		}
		f.ConfigErr = cmp.Or(it.err, f.ConfigErr)
	}
	before := kept.read()
	if it.path == "" && l.acceptAll {
		before = nil
	}
	cfg, _, err := parse(before)
	switch f.Config = cfg; {
	case it.trusted:
		if f.ConfigFile = it.path; len(before) == 0 || err != nil {
			f.Config = config.Default()
		}
	case it.path != "":
		f.Unaccepted, f.ConfigErr = append(f.Unaccepted, it.path), err
		if stated, _, err := config.Parse(store.ConfigFolder(l.Tree), it.path, it.files[it.path].Data); len(before) == 0 && err == nil {
			f.Config.Project.Name = stated.Project.Name // or accepting it would rename a running project
		}
	case len(before) > 0:
		f.ConfigErr = &config.Error{File: filepath.Join(l.Tree, f.ConfigFile), Problem: "is gone, perhaps with a change of branch: " +
			"`ooda init` restores it, and `ooda trust` goes on without it"}
	default:
		f.ConfigNotices = store.IgnoredConfigNotice(l.Tree)
	}
}

func (l loader) loadSettings(ctx context.Context, f *InForce) {
	it, kept := l.read(ctx, settingsKey, store.ReadSettings), recordOf(l.Place, settingsKey, last)
	f.items = append(f.items, it)
	files := it.files
	switch {
	case it.trusted || l.acceptAll:
		f.SettingsErr = it.err
	case it.path != "":
		files, f.Unaccepted = kept.read(), append(f.Unaccepted, it.path)
	default:
		if files = kept.read(); len(files) > 0 && f.ConfigErr == nil { // its deny rules must not lapse unseen
			f.Unaccepted = append(f.Unaccepted, "the loss of "+config.SettingsFile+" (`ooda init` restores it)")
		}
	}
	if f.SettingsErr == nil {
		_, data := files.only()
		f.Settings, f.SettingsNotices, f.SettingsErr = config.ParseSettings(l.Tree, data)
	}
	if it.trusted && f.SettingsErr == nil {
		l.keep(kept, files)
	}
}

func (l loader) keep(r record, files Files) {
	if !l.acceptAll {
		_ = r.write(files) // a full disk must not stop a status or a halt, and the next load tries again
	}
}

// HaltOf returns a project's kill switch. The second path comes from the config in force, even from
// a broken edit of it, but never from one that is not accepted: `ooda resume` deletes what it names.
func HaltOf(ctx context.Context, place store.Place) store.Halt {
	it := loader{Place: place, acceptAll: place.Released}.read(ctx, configKey, store.ReadConfig)
	files := it.files
	if !it.trusted || it.err != nil {
		files = recordOf(place, configKey, last).read()
	}
	_, data := files.only()
	return store.Halt{Place: place, Extra: config.HaltFile(data), Configured: it.trusted}
}

// Tracked lists the paths of the config, the settings and the enabled skills that git tracks.
func (f InForce) Tracked() (paths []string) {
	for _, it := range f.items {
		if it.tracked {
			paths = append(paths, it.path)
		}
	}
	return slices.Compact(paths)
}
