package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/ooda/ooda/agent/state"
)

// ConsoleDir holds a console's sign-in links, and a file for each process that serves it.
// It is always in a git directory, so that no state_dir puts a credential in the working tree.
type ConsoleDir string

const (
	consoleFolder = "console"
	servedFiles   = "served-*.json"
)

// OwnConsole is the folder of the console that serves this project alone.
func (p Place) OwnConsole() ConsoleDir {
	return ConsoleDir(filepath.Join(p.Private, consoleFolder, "own"))
}

// SharedConsole returns the folder of the console of a task queue's projects. One of them keeps it, and
// the others get a symbolic link to it, so that a link which is made or revoked in any holds for all.
func SharedConsole(places []Place, queue string) (_ ConsoleDir, err error) {
	path := func(p Place) string { return filepath.Join(p.Private, consoleFolder, "queue-"+url.PathEscape(queue)) }
	keeps := func(p Place) bool {
		info, err := os.Lstat(path(p))
		return err == nil && info.IsDir()
	}
	kept := path(places[max(slices.IndexFunc(places, keeps), 0)])
	if _, notLink := os.Readlink(kept); notLink == nil {
		_ = os.Remove(kept) // its keeper has left
	}
	if err := os.MkdirAll(kept, 0o700); err != nil {
		return "", err
	}
	for _, p := range places {
		link := path(p)
		target, _ := filepath.Rel(filepath.Dir(link), kept) // so that it holds inside a container and outside
		if now, _ := os.Readlink(link); link != kept && now != target {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o700), os.RemoveAll(link), renameio.Symlink(target, link))
		}
	}
	return ConsoleDir(kept), err
}

// ConsoleDirs lists the folders of the consoles that have served the project.
func (p Place) ConsoleDirs() (dirs []ConsoleDir) {
	for _, name := range Home(p.Private).glob(consoleFolder + "/*") {
		dirs = append(dirs, ConsoleDir(filepath.Join(p.Private, name)))
	}
	return dirs
}

// Console is one that is being served.
type Console struct {
	state.Console
	Port int        `json:"port"`
	Dir  ConsoleDir `json:"-"`
}

// Announce records that this process serves a console, until withdraw. The file
// is locked for that long, so that one which a crash has left is never believed.
func (d ConsoleDir) Announce(c Console) (withdraw func(), err error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	for _, file := range d.served() {
		if info, err := os.Stat(file); err == nil && info.Size() > 0 && !locked(file) { // an empty one is yet to be locked
			_ = os.Remove(file)
		}
	}
	lock := flock.New(filepath.Join(string(d), "served-"+rand.Text()+".json"))
	withdraw = func() {
		_ = os.Remove(lock.Path())
		_ = lock.Unlock()
	}
	data, _ := json.Marshal(c) // it is plain data
	if err = lock.Lock(); err == nil {
		err = os.WriteFile(lock.Path(), data, 0o600)
	}
	if err != nil {
		withdraw()
		return nil, err
	}
	return withdraw, nil
}

func (d ConsoleDir) served() (files []string) {
	for _, name := range Home(d).glob(servedFiles) {
		files = append(files, filepath.Join(string(d), name))
	}
	return files
}

func locked(file string) bool {
	probe := flock.New(file, flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Close()
	return err == nil && !free
}

// Consoles lists those that serve the project now.
func (p Place) Consoles() (consoles []Console) {
	for _, dir := range p.ConsoleDirs() {
		for _, file := range dir.served() {
			if c, found, _ := ReadJSON[Console](file); found && locked(file) {
				c.Dir = dir
				consoles = append(consoles, c)
			}
		}
	}
	return consoles
}

// ConsolePorts lists their ports, which no confined command may reach.
func (p Place) ConsolePorts() (ports []int) {
	for _, c := range p.Consoles() {
		ports = append(ports, c.Port)
	}
	return ports
}

// Link lets whoever has its token into a console, under a name.
type Link struct {
	Name   string    `json:"name"`
	Token  string    `json:"token"`
	MadeAt time.Time `json:"made_at"`
}

func (d ConsoleDir) linksPath() string { return filepath.Join(string(d), "links.json") }

// Links lists those that have not been revoked.
func (d ConsoleDir) Links() ([]Link, error) {
	links, _, err := ReadJSON[[]Link](d.linksPath())
	if _, damaged := errors.AsType[*CorruptError](err); damaged {
		err = fmt.Errorf("%w: delete it, which revokes every link", err)
	}
	return links, err
}

// Link returns the link with a name, and makes it if there is none.
func (d ConsoleDir) Link(name string) (link Link, err error) {
	err = d.editLinks(func(links []Link) []Link {
		if known := state.Find(links, func(l Link) bool { return l.Name == name }); known != nil {
			link = *known
			return links
		}
		link = Link{Name: name, Token: rand.Text(), MadeAt: time.Now().UTC().Truncate(time.Second)}
		return append(links, link)
	})
	return link, err
}

// Revoke deletes the link with a name, and reports whether there was one.
func (d ConsoleDir) Revoke(name string) (found bool, err error) {
	if !exists(d.linksPath()) {
		return false, nil
	}
	err = d.editLinks(func(links []Link) []Link {
		left := slices.DeleteFunc(slices.Clone(links), func(l Link) bool { return l.Name == name })
		found = len(left) < len(links)
		return left
	})
	return found, err
}

func (d ConsoleDir) editLinks(edit func([]Link) []Link) error {
	lock := flock.New(filepath.Join(string(d), "links.lock")) // or a new link could bring back one that is being revoked
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	links, err := d.Links()
	if err != nil {
		return err
	}
	return WriteJSON(d.linksPath(), edit(links))
}
