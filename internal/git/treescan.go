package git

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ooda/ooda/internal/filetree"
)

// treeScan is what a work tree holds, set against the files that git tracks.
//
// Scanning also makes the tree safe for git to look at, since git would block
// on a FIFO named .gitignore, obey a nested .git and pass over a folder that it
// cannot read. Ignored folders are not entered, by us or by git.
type treeScan struct {
	checkout *Checkout
	modes    map[string]string // of tracked paths
	folders  map[string]bool   // that hold tracked paths

	present          map[string]bool // tracked paths that are there
	untracked        []string        // files and links that are not ignored
	untrackedFolders []string        // that are not ignored, outermost first
	ignored          []string        // files and whole folders
}

func (c *Checkout) scanTree(ctx context.Context, tracked []entry) (*treeScan, error) {
	s := &treeScan{checkout: c, modes: map[string]string{}, folders: map[string]bool{}, present: map[string]bool{}}
	for _, e := range tracked {
		s.modes[e.path] = e.mode
		for dir := path.Dir(e.path); dir != "." && !s.folders[dir]; dir = path.Dir(dir) {
			s.folders[dir] = true
		}
	}
	if err := ensureFolder(c.tree); err != nil {
		return nil, err
	}
	// Unknown folders are entered a level at a time, once git has said which are ignored.
	for level := []string{""}; len(level) > 0; {
		var unknown []string
		for _, dir := range level {
			found, err := s.scan(ctx, dir)
			if err != nil {
				return nil, err
			}
			unknown = append(unknown, found...)
		}
		var err error
		if level, err = s.classify(ctx, unknown); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// scan tidies a folder and the tracked ones below it, and returns the untracked names in them.
func (s *treeScan) scan(ctx context.Context, dir string) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.checkout.inside(dir))
	if err != nil {
		return nil, err
	}
	var unknown []string
	for _, d := range entries {
		name := path.Join(dir, d.Name())
		if name == ".git" {
			continue
		}
		kept, err := tidy(s.checkout.inside(name), d)
		mode, tracked := s.modes[name]
		switch {
		case err != nil || !kept:
		case d.IsDir() && mode == modeSubmodule:
			s.present[name] = true
			err = filetree.RemoveAll(s.checkout.inside(name + "/.git")) // git would read its HEAD
		case d.IsDir() && s.folders[name]:
			var below []string
			below, err = s.scan(ctx, name)
			unknown = append(unknown, below...)
		case !d.IsDir() && tracked && mode != modeSubmodule:
			s.present[name] = true
		default:
			unknown = append(unknown, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return unknown, nil
}

// tidy removes what no commit can hold, and makes the rest accessible.
func tidy(path string, d fs.DirEntry) (kept bool, err error) {
	if strings.EqualFold(d.Name(), ".git") || d.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return false, filetree.RemoveAll(path)
	}
	if d.Type() == fs.ModeSymlink {
		return true, nil
	}
	info, err := d.Info()
	if err != nil {
		return false, err
	}
	if d.IsDir() {
		return true, grant(path, info, 0o700)
	}
	return true, grant(path, info, 0o400)
}

// classify records which untracked names are ignored, and returns the folders among them to enter.
func (s *treeScan) classify(ctx context.Context, names []string) (folders []string, err error) {
	ignored, err := s.checkout.ignoredAmong(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		switch full := s.checkout.inside(name); {
		case ignored[name]:
			s.ignored = append(s.ignored, name)
		case !isFolder(full):
			s.untracked = append(s.untracked, name)
		case exists(filepath.Join(full, "CACHEDIR.TAG")), exists(filepath.Join(full, "pyvenv.cfg")):
			s.ignored = append(s.ignored, name) // a build cache or a virtual environment, by any name
		default:
			folders = append(folders, name)
		}
	}
	s.untrackedFolders = append(s.untrackedFolders, folders...)
	return folders, nil
}

func (c *Checkout) ignoredAmong(ctx context.Context, names []string) (map[string]bool, error) {
	// check-ignore refuses literal pathspecs; "./" keeps a leading colon from being magic.
	asked := make([]string, len(names))
	for i, name := range names {
		asked[i] = "./" + name
	}
	matches, err := c.inTree().withEnv("GIT_LITERAL_PATHSPECS=0").feed(ctx, asked, "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !saidNo(err) {
		return nil, err
	}
	ignored := make(map[string]bool, len(matches))
	for _, match := range matches {
		ignored[strings.TrimPrefix(match, "./")] = true
	}
	return ignored, nil
}

// inside turns one of git's names into a path in the work tree.
func (c *Checkout) inside(name string) string { return filepath.Join(c.tree, filepath.FromSlash(name)) }
