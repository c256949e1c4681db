package git

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Dir returns the git directory of the working tree at root, or "" if it is
// none. It runs no git, so that a halt works where git does not.
func Dir(root string) string {
	dotGit := filepath.Join(root, ".git")
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		return dotGit
	}
	dir, ok := strings.CutPrefix(readTrimmed(dotGit), "gitdir: ")
	if !ok || filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(root, dir)
}

// maxLinks is how many symbolic links one path may lead through.
const maxLinks = 40

// Tracks reports whether git may have supplied what is at a path of the working
// tree at root: it is tracked, holds something that is, or is reached through a
// tracked link or a submodule. When git cannot say, the answer is yes.
func Tracks(ctx context.Context, root, name string) bool {
	if Dir(root) == "" {
		return false
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	at, rest := root, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, notLink := os.Readlink(next)
		if rel, _ := filepath.Rel(root, next); filepath.IsLocal(rel) && rel != "." && supplied(ctx, root, rel, len(rest) == 0 || notLink == nil) {
			return true
		}
		if notLink != nil {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return true
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return false
}

// supplied is Tracks for one step of a path. A folder on the way counts only as a submodule.
func supplied(ctx context.Context, root, rel string, whole bool) bool {
	if whole && checkingOut(root, rel) {
		return true
	}
	if info, err := os.Lstat(filepath.Join(root, rel, ".git")); err == nil && info.Mode().IsRegular() {
		return true // a submodule, perhaps one that another branch has left behind
	}
	top, _, _ := strings.Cut(rel, "/")
	entries, err := indexed(ctx, root, top)
	isEntry, listed := entries[strings.ToLower(rel)]
	return err != nil || isEntry || listed && whole
}

// checkingOut reports whether a running git may have just written a file, which the index lists only at the end.
func checkingOut(root, rel string) bool {
	const recent, pause, pauses = time.Minute, 20 * time.Millisecond, 50
	file, err := os.Lstat(filepath.Join(root, rel))
	for range pauses {
		lock, unlocked := os.Stat(filepath.Join(Dir(root), "index.lock"))
		if err != nil || unlocked != nil || file.ModTime().Before(lock.ModTime().Add(-recent)) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// listing is a part of the index, in lower case because some file systems ignore it.
type listing struct {
	index   os.FileInfo
	entries map[string]bool // true for an entry, false for a folder that holds one
}

// listings spares each step of a workflow a run of git while the index stays the same.
var listings sync.Map

func indexed(ctx context.Context, root, top string) (map[string]bool, error) {
	key := filepath.Join(root, top)
	index, statErr := os.Stat(filepath.Join(Dir(root), "index"))
	if cached, ok := listings.Load(key); ok && statErr == nil {
		if l := cached.(listing); os.SameFile(l.index, index) && l.index.ModTime().Equal(index.ModTime()) && l.index.Size() == index.Size() {
			return l.entries, nil
		}
	}
	git := runner{gitDir: Dir(root), workTree: root}.withEnv("GIT_LITERAL_PATHSPECS=0")
	names, err := git.records(ctx, "ls-files", "-z", "--", ":(icase,literal)"+top)
	entries := map[string]bool{}
	for _, name := range names {
		name = strings.ToLower(name)
		entries[name] = true
		for dir := path.Dir(name); dir != "." && !entries[dir]; dir = path.Dir(dir) {
			entries[dir] = false
		}
	}
	if err == nil && statErr == nil {
		listings.Store(key, listing{index, entries})
	}
	return entries, err
}

// FileAt returns a file's content at a commit, through any links that stay inside the repository.
func (r *Repo) FileAt(ctx context.Context, commit, name string) (content string, found bool) {
	out, err := r.git.withInput([]byte(commit+":"+name+"\n")).run(ctx, "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	content, found = strings.CutPrefix(string(out), "blob\n")
	return strings.TrimSuffix(content, "\n"), found && err == nil
}
