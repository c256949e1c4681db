// Package git drives the git program for ooda: it reads the operator's
// repository and keeps the private checkouts in which changes are made.
//
// Every git process gets its git dir by name, a minimal environment and no
// terminal, runs no hook, monitor or filter but Git LFS and the user's
// signing program, and ends with its context.
package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

// Repo is the operator's repository. It is safe for concurrent use.
type Repo struct {
	history
	commonDir string
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fault.Finalf("%s is not a folder that can be read: name the folder of a git repository", dir)
	}
	out, err := runner{workTree: dir}.line(ctx, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--revs-only", "HEAD")
	if err != nil {
		return nil, explainOpen(dir, err)
	}
	found := strings.Split(out, "\n")
	if len(found) != 4 && len(found) != 5 {
		return nil, fault.Finalf("git cannot say where the repository of %s is: install git 2.34 or later", dir)
	}
	if found[3] != "sha1" {
		return nil, fault.Finalf("%s uses %s object ids, which ooda does not support: use a SHA-1 repository", found[0], found[3])
	}
	git := runner{gitDir: found[1], workTree: found[0]}.withConfig("gc.auto=0", "maintenance.auto=false")
	repo := &Repo{history: history{git}, commonDir: found[2]}
	if len(found) == 5 { // HEAD is a commit
		return repo, nil
	}
	commit, err := git.line(ctx, "rev-list", "--max-count=1", "--all")
	if err != nil {
		return nil, err
	}
	if commit == "" {
		return nil, fault.Finalf("%s has no commits yet: make a first commit and try again", found[0])
	}
	return repo, nil
}

func explainOpen(dir string, err error) error {
	switch {
	case mentions(err, "dubious ownership", "unsafe repository"):
		return fault.Finalf("git does not trust %s, because another user owns it: run as that user, or allow it with `git config --global --add safe.directory %s`", dir, plain.ShellQuote(dir))
	case mentions(err, "not a git repository"):
		return fault.Finalf("%s is not a git repository: name one, or run `git init` there and make a first commit", dir)
	case mentions(err, "must be run in a work tree"):
		return fault.Finalf("%s has no working tree: run ooda in an ordinary clone", dir)
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return fault.Finalf("git cannot open %s: %s", dir, exit.summary())
	}
	return err
}

// Root is the top of the working tree, with symbolic links resolved.
func (r *Repo) Root() string { return r.git.workTree }

// Ignored lists the files in the working tree that git ignores. A folder that is ignored whole ends in a slash.
func (r *Repo) Ignored(ctx context.Context) ([]string, error) {
	return r.git.records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}

// Origin returns the URL of the remote "origin" without credentials, or "" if there is none.
func (r *Repo) Origin(ctx context.Context) (string, error) {
	raw, err := r.git.lookup(ctx, "config", "--get", "remote.origin.url")
	return withoutCredentials(raw), err
}

// Exclude makes git ignore paths without touching any tracked file. Each
// pattern is in gitignore syntax, and is anchored at Root.
func (r *Repo) Exclude(patterns ...string) error {
	path := filepath.Join(r.commonDir, "info", "exclude")
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read git's exclude list: %w", err)
	}
	text := string(old)
	for _, pattern := range patterns {
		line := "/" + strings.TrimPrefix(pattern, "/")
		if line == "/" || strings.ContainsAny(line, "\r\n") {
			return fault.Finalf("cannot exclude %q: a pattern is one line that names a path", pattern)
		}
		if slices.Contains(strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), line) {
			continue
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += line + "\n"
	}
	if text == string(old) {
		return nil
	}
	return writeFile(path, text)
}

// recall reads an answer that must not change although the repository does.
func (r *Repo) recall(name string) string {
	return readTrimmed(filepath.Join(r.commonDir, "ooda", name))
}

// remember keeps an answer if it can: a read-only repository does not change.
func (r *Repo) remember(name, value string) {
	_ = writeFile(filepath.Join(r.commonDir, "ooda", name), value+"\n")
}
