package workspace

import (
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

// asideFolder holds what Without has taken out of the tree.
const asideFolder = "aside"

// Without takes some entries at the top of the tree away until putBack, which overwrites nothing
// that has been written in their place. After a crash, the next Prepare brings back those that git tracks.
func (w *Workspace) Without(names []string) (putBack func() error, err error) {
	aside := w.slotFile(asideFolder)
	if err := errors.Join(filetree.RemoveAll(aside), os.Mkdir(aside, 0o700)); err != nil {
		return nil, err
	}
	moveFree := func(from, to string) (err error) {
		for _, name := range names {
			if exists(filepath.Join(from, name)) && !exists(filepath.Join(to, name)) {
				err = errors.Join(err, os.Rename(filepath.Join(from, name), filepath.Join(to, name)))
			}
		}
		return err
	}
	putBack = func() error {
		if err := moveFree(aside, w.Dir()); err != nil {
			return err
		}
		rest, err := listFiles(aside, ".", fs.ModeSymlink)
		if err == nil {
			_, err = copyMissing(context.Background(), aside, w.Dir(), rest)
		}
		return err
	}
	if err := moveFree(w.Dir(), aside); err != nil {
		return nil, errors.Join(err, putBack())
	}
	return putBack, nil
}
