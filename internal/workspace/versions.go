package workspace

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/fault"
)

// constraintsFile is in the cache, where setup can read it and the next setup does not find it.
const constraintsFile = "constraints.txt"

// installed returns what setup has resolved in the tree of a commit, as far as it came.
func (w *Workspace) installed(ctx context.Context, commit string) (versions deps.Versions, err error) {
	if w.commands.Setup == "" {
		return nil, nil
	}
	tracked, err := w.Paths(ctx, commit)
	if err != nil {
		return nil, err
	}
	slices.Sort(tracked)
	err = withFS(w.Dir(), func(tree fs.FS) error {
		return withFS(w.slotFile(cacheFolder), func(cache fs.FS) error {
			home, err := fs.Sub(cache, "home")
			versions = deps.ReadInstalled(tree, home, tracked)
			return err
		})
	})
	return versions, err
}

// hold makes the coming setup keep some packages at their versions. It returns the file of pip's constraints, if there are any.
func (w *Workspace) hold(held deps.Versions) (file string, err error) {
	if len(held) == 0 {
		return "", nil
	}
	err = withFS(w.Dir(), func(tree fs.FS) error {
		edits, constraints, err := deps.Hold(tree, held)
		if err != nil {
			return fault.Finalf("the old versions cannot be asked for: %v", err)
		}
		if constraints != "" {
			file, err = filepath.Join(w.slotFile(cacheFolder), constraintsFile), deps.Edits{constraintsFile: constraints}.Write(w.slotFile(cacheFolder))
		}
		return errors.Join(err, edits.Write(w.Dir()))
	})
	return file, err
}

// withConstraints adds a file to those that pip and uv are given. They split the list at spaces, which an address has none of.
func withConstraints(env []string, file string) []string {
	if file == "" {
		return env
	}
	for _, name := range []string{"PIP_CONSTRAINT=", "UV_CONSTRAINT="} {
		given := name
		for _, pair := range env {
			if strings.HasPrefix(pair, name) {
				given = pair + " "
			}
		}
		env = append(env, given+(&url.URL{Scheme: "file", Path: file}).String())
	}
	return env
}

// Pin returns the patch that keeps some releases out of a commit. Before is what was installed before them.
func (w *Workspace) Pin(ctx context.Context, commit string, before deps.Versions, releases []state.Release) ([]byte, error) {
	if _, err := w.PrepareBare(ctx, commit); err != nil {
		return nil, err
	}
	err := withFS(w.Dir(), func(tree fs.FS) error {
		edits, err := before.Pin(tree, releases)
		if err != nil {
			return fault.Finalf("%v", err)
		}
		return edits.Write(w.Dir())
	})
	if err != nil {
		return nil, err
	}
	return w.Checkout.Patch(ctx, commit)
}
