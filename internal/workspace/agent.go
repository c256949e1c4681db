package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/filetree"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
)

// ShellAgent is Shell for an outside agent. Whatever the config opens to other commands, it reaches only the
// meter and the forwarded ports, and gets no variable that holds one of ooda's own credentials.
func (w *Workspace) ShellAgent(ctx context.Context, script string, meterPort int, o ShellOptions) (sandbox.Result, error) {
	confined, cfg := *w, w.project.Config
	rules := &confined.project.Config.Sandbox
	rules.Network, o.Network = false, false
	rules.ForwardPorts = slices.Concat(rules.ForwardPorts, []int{meterPort})
	rules.Env = slices.DeleteFunc(environment(rules.Env), func(pair string) bool {
		return slices.ContainsFunc(cfg.Refs(), func(ref config.Ref) bool {
			credential := strings.TrimSpace(os.Getenv(ref.Name()))
			return credential != "" && strings.Contains(pair, credential)
		})
	})
	return confined.Shell(ctx, script, o)
}

// Without takes some entries at the top of the tree away until putBack, which overwrites nothing
// that has been written in their place. After a crash, Reclaim or the next Prepare brings back those that git tracks.
func (w *Workspace) Without(names []string) (putBack func() error, err error) {
	aside := w.slotFile(asideFolder)
	if err := errors.Join(filetree.RemoveAll(aside), os.Mkdir(aside, 0o700)); err != nil {
		return nil, err
	}
	if err := moveFree(w.Dir(), aside, names); err != nil {
		return nil, errors.Join(err, w.putBack())
	}
	return w.putBack, nil
}

func (w *Workspace) putBack() error {
	aside := w.slotFile(asideFolder)
	names, err := fs.Glob(os.DirFS(aside), "*")
	if err := cmp.Or(err, moveFree(aside, w.Dir(), names)); err != nil {
		return err
	}
	rest, err := listFiles(aside, ".", fs.ModeSymlink)
	if err == nil {
		_, err = copyMissing(context.Background(), aside, w.Dir(), rest)
	}
	return err
}

// moveFree moves the entries whose place is free.
func moveFree(from, to string, names []string) (err error) {
	for _, name := range names {
		if exists(filepath.Join(from, name)) && !exists(filepath.Join(to, name)) {
			err = errors.Join(err, os.Rename(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return err
}

// claim says whose edits the tree holds, with what Patch needs to know of it.
type claim struct {
	ID        string   `json:"id"`
	Boot      string   `json:"boot"`
	Commit    string   `json:"commit"`
	Leftovers []string `json:"leftovers"`
}

// bootID is "" where it is unknown.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

// Claim follows Without, and marks the tree as holding the edits of id until the next Prepare. Git may
// not read a tree in which a command runs, so a long one's edits can be saved only after it has died.
func (w *Workspace) Claim(id string) error {
	if w.source == nil {
		return errUnprepared
	}
	return store.WriteJSON(w.slotFile(claimFile), claim{ID: id, Boot: bootID(), Commit: w.source.Commit, Leftovers: w.leftovers})
}

// Reclaim stands in for Prepare if the tree is still as id left it, so that Patch finds its edits.
// Once the host has restarted it is not, since any file may be torn.
func (w *Workspace) Reclaim(id string) bool {
	c, found, _ := store.ReadJSON[claim](w.slotFile(claimFile)) // what cannot be read claims nothing
	if !found || c.ID != id || c.Boot == "" || c.Boot != bootID() || isEmpty(w.Dir()) || w.putBack() != nil {
		return false
	}
	w.source, w.leftovers = &Source{Commit: c.Commit, Editing: true, Untrusted: true}, c.Leftovers
	return true
}
