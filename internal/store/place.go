package store

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/ooda/ooda/internal/git"
)

// treeStateDir is where the first release kept its state, as OODA-loop does, and where a server outside any repository does.
const treeStateDir = "agent/state"

// privateName is our folder in a git directory.
const privateName = "ooda"

// Place says where ooda's files for one working tree are.
type Place struct {
	Tree string
	// Private is ooda/ in the tree's own git directory, which no clone or branch can supply and `git clean` leaves.
	Private string
	// Home is Private, unless state_dir names another folder.
	Home Home
	// Released is set while the state is still where the first release left it.
	Released bool
}

// location records where the home is, so that it is found whatever becomes of
// the config. Each folder is given as state_dir gives it: "" is Private.
type location struct {
	Dir      string  `json:"state_dir"`
	Released bool    `json:"released,omitempty"`
	Next     *string `json:"moving_to,omitempty"`  // may hold part of a copy
	Left     *string `json:"moved_from,omitempty"` // may still hold originals
}

// Locate finds the place of the working tree at an absolute path. It changes nothing.
func Locate(tree string) Place {
	gitDir := git.Dir(tree)
	if gitDir == "" {
		dir := filepath.Join(tree, treeStateDir)
		return Place{Tree: tree, Private: dir, Home: Home(dir)}
	}
	p := Place{Tree: tree, Private: filepath.Join(gitDir, privateName)}
	at, _ := p.location()
	p.Home, p.Released = p.resolve(at.Dir), at.Released
	return p
}

// HomeOf returns the home of the working tree at an absolute path.
func HomeOf(tree string) Home { return Locate(tree).Home }

func (p Place) locationPath() string { return filepath.Join(p.Private, "home.json") }

func (p Place) location() (at location, recorded bool) {
	at, recorded, _ = ReadJSON[location](p.locationPath())     // without it, state_dir finds the state again
	if at.Dir != "" && p.otherOwner(p.resolve(at.Dir)) != "" { // this is a copy of that clone
		return location{}, false
	}
	if !recorded && !Home(p.Private).hasState() && p.releasedState() {
		at = location{Dir: treeStateDir, Released: true}
	}
	return at, recorded
}

func (p Place) resolve(stateDir string) Home {
	switch {
	case stateDir == "":
		return Home(p.Private)
	case filepath.IsAbs(stateDir):
		return Home(filepath.Clean(stateDir))
	}
	return Home(filepath.Join(p.Tree, stateDir))
}

// stateFiles are those by which a folder is known to hold a project.
var stateFiles = []string{snapshotFile, "temporal.db", "server.cluster.json"}

func (h Home) hasState() bool { return slices.ContainsFunc(stateFiles, h.has) }

// has does not count a snapshot that OODA-loop wrote.
func (h Home) has(name string) bool {
	_, err := os.Lstat(h.Path(name))
	return err == nil && (name != snapshotFile || !h.Foreign())
}

// releasedState reports whether a release has run here. A tracked file is no proof, since anyone can supply it.
func (p Place) releasedState() bool {
	return slices.ContainsFunc(stateFiles, func(name string) bool {
		return p.resolve(treeStateDir).has(name) && !git.Tracks(context.Background(), p.Tree, path.Join(treeStateDir, name))
	})
}

// Unimported returns an error if the project has no state yet and its tree holds OODA-loop's.
func (p Place) Unimported() error {
	if !p.Home.hasState() && p.resolve(treeStateDir).Foreign() {
		return errForeign
	}
	return nil
}

// InTree returns a path as git names it, if it lies in the working tree.
func (p Place) InTree(file string) (name string, ok bool) {
	name, _ = filepath.Rel(p.Tree, file)
	private, _ := filepath.Rel(filepath.Dir(p.Private), file)
	return filepath.ToSlash(name), filepath.IsLocal(name) && !filepath.IsLocal(private)
}

// Patterns lists what ooda writes in the working tree, config aside, as anchored git patterns.
func (p Place) Patterns() []string {
	patterns := []string{"/agent/safety/HALT", "/agent/safety/.HALT[0-9]*"}
	if dir, ok := p.InTree(string(p.Home)); ok {
		// A crash can leave a file's draft: a dot, its name and a number.
		for _, name := range []string{
			"evolve/", "changes/", "cycles/", journalFolder + "/", "temporal*", ".temporal*", "server.*", ".server.*", "*/*lens.json*", "*/*.report.json*", "HALT", ".HALT[0-9]*",
		} {
			patterns = append(patterns, "/"+dir+"/"+name)
		}
	}
	return patterns
}

// throughLink reports whether a symbolic link lies between a folder and a path below it.
func throughLink(root, file string) bool {
	for dir := filepath.Dir(file); len(dir) > len(root); dir = filepath.Dir(dir) {
		if _, err := os.Readlink(dir); err == nil {
			return true
		}
	}
	return false
}

// ownerFile names the working tree whose home a folder is. Two configs can name one folder, as when
// a config or a whole clone is copied, and each project would then do the other's work.
const ownerFile = "server.owner.json"

type owner struct {
	Tree string `json:"tree"`
}

func (h Home) owner() string {
	o, _, _ := ReadJSON[owner](h.Path(ownerFile)) // without it, the first to come owns the folder
	return o.Tree
}

// unclaimed reports whether a home lies where other projects can name it too, and does not name this one.
func (p Place) unclaimed(home Home) bool {
	_, inTree := p.InTree(string(home))
	return !inTree && home != Home(p.Private) && home.owner() != p.Tree
}

// otherOwner returns another working tree that still keeps its state in a home, or "".
func (p Place) otherOwner(home Home) string {
	tree := home.owner()
	if tree == "" || sameFolder(Home(tree), Home(p.Tree)) || git.Dir(tree) == "" {
		return ""
	}
	other := Place{Tree: tree, Private: filepath.Join(git.Dir(tree), privateName)}
	if at, _, _ := ReadJSON[location](other.locationPath()); !sameFolder(other.resolve(at.Dir), home) {
		return ""
	}
	return tree
}
