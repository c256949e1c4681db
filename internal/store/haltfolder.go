package store

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/ooda/ooda/internal/git"
)

// ignoreText keeps a halt out of git and of npm's packages, and the folder out of `git clean -d`.
const ignoreText = "# Written by ooda. Touch HALT in this folder to stop it.\n/HALT\n/.HALT[0-9]*\n/.gitignore\n/..gitignore[0-9]*\n"

func (h Halt) ignoreFile() string { return filepath.Join(filepath.Dir(h.treeFile()), ".gitignore") }

// Prepare makes the folder in which a halt belongs, and returns the path that
// `touch` halts at: agent/safety/HALT where that does no harm, or else HALT in the home.
func (h Halt) Prepare() (file string) {
	halted, folder := h.Read().Halted, filepath.Dir(h.treeFile()) // first, or a new folder would hide that the old one went
	switch {
	case h.Released: // a worker that may still be running knows no other
		_ = os.MkdirAll(folder, 0o755)
		return h.treeFile()
	case !h.Configured || throughLink(h.Tree, h.treeFile()):
	case setuptoolsDiscovers(h.Tree):
		if text, _ := readRegular(h.ignoreFile()); text == ignoreText && !halted {
			removeWithEmptyParents(h.ignoreFile(), h.Tree)
		}
	case exists(h.ignoreFile()) || h.stashed() && os.MkdirAll(folder, 0o755) == nil || createOnce(h.ignoreFile(), ignoreText, time.Now()) == nil:
		h.Exists() // which remembers that a halt now has the .gitignore beside it
		const writable = 2
		if syscall.Access(folder, writable) == nil {
			return h.treeFile()
		}
	}
	_ = os.MkdirAll(string(h.Home), 0o700) // writing the file says why not
	return h.Home.Path(haltName)
}

// stashed reports whether `git stash --all` has taken our .gitignore: a new one would make `git stash pop` fail.
// A halt needs one beside it all the same, to outlive `git clean`.
func (h Halt) stashed() bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second) // a halt may be waiting to be written
	defer cancel()
	repo, err := git.Open(ctx, h.Tree)
	if err != nil || exists(h.treeFile()) {
		return false
	}
	name, _ := h.InTree(h.ignoreFile())
	_, found := repo.FileAt(ctx, "refs/stash^3", name) // the third parent holds the untracked files
	return found
}

var (
	otherBackend   = regexp.MustCompile(`(?m)^\s*build-backend\s*=\s*["'](hatch|flit|poetry|pdm|uv_|maturin|meson|scikit)`)
	listedPackages = regexp.MustCompile(`(?m)\b(packages|py[_-]modules)\s*=\s*(\[|(\w+\.)?find_packages\(|find:|$)`)
)

// setuptoolsDiscovers reports whether setuptools would take a new top-level folder for a package.
func setuptoolsDiscovers(tree string) bool {
	python := false
	for _, name := range []string{"pyproject.toml", "setup.cfg", "setup.py"} {
		text, err := os.ReadFile(filepath.Join(tree, name))
		if otherBackend.Match(text) || listedPackages.Match(text) {
			return false
		}
		python = python || err == nil
	}
	return python && !exists(filepath.Join(tree, "src"))
}
