package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
)

// toolOutputBytes has room for a registry's whole account of many packages.
const toolOutputBytes = 64 << 20

// Update is a patch that moves dependencies, and that no model has written. What it locks is downloaded with
// install scripts off, so that setup can do without the network once the new versions' own code runs.
type Update struct {
	Base  string `json:"base"`
	Patch []byte `json:"patch"`
}

// PrepareBare makes the tree hold a commit, with no setup, and returns it for the package managers to work in.
func (w *Workspace) PrepareBare(ctx context.Context, commit string) (deps.Tree, error) {
	w.source, w.leftovers = nil, nil
	src := Source{Commit: commit}
	_, err := w.fetch(ctx, src)
	if missing, ok := errors.AsType[*git.IncompleteError](err); ok {
		err = fault.Finalf("%s", missing.Reason)
	}
	if err == nil {
		err = w.dropSetup(ctx, w.readRecord(), src)
	}
	if err != nil {
		return deps.Tree{}, err
	}
	w.source = &src
	return w.checkOutForTools(ctx, commit)
}

func (w *Workspace) checkOutForTools(ctx context.Context, commit string) (tree deps.Tree, err error) {
	if err := w.checkOutAfresh(ctx, commit); err != nil {
		return tree, err
	}
	tree = deps.Tree{Dir: w.Dir(), Run: w.runTool}
	tree.Paths, err = w.Paths(ctx, commit)
	return tree, err
}

// runTool runs a package manager with setup's network and variables.
func (w *Workspace) runTool(ctx context.Context, script string) (deps.Output, error) {
	c := w.project.Config
	stdout, stderr := plain.HeadTailBuffer{Tail: toolOutputBytes}, plain.HeadTailBuffer{Tail: setupLogBytes}
	result, err := w.run(ctx, script, ShellOptions{
		Timeout: c.SetupTimeout.Duration(), Network: true, Stdout: &stdout, Output: &stderr, Env: environment(slices.Concat(w.setupVariables(), c.SetupEnv)),
	}, false)
	out := deps.Output{Stdout: stdout.String(), Stderr: w.readable(&stderr), Code: result.ExitCode}
	switch {
	case result.TimedOut:
		out = deps.Output{Code: -1, Stderr: fmt.Sprintf("it did not finish in %s (setup_timeout_seconds)", c.SetupTimeout.Duration())}
	case stdout.Lost() > 0:
		out = deps.Output{Code: -1, Stderr: fmt.Sprintf("it printed more than %d MiB", toolOutputBytes>>20)}
	}
	return out, err
}

// download fills the caches for an update, and returns its commit. What cannot be had is left to setup, which then needs the network.
func (w *Workspace) download(ctx context.Context, update Update) (commit string, err error) {
	if commit, err = w.fetch(ctx, Source{Commit: update.Base, Patch: update.Patch}); err != nil {
		return "", err
	}
	changes, err := w.ChangedPaths(ctx, update.Base, commit)
	if err != nil {
		return "", err
	}
	var before []deps.Package
	err = w.eachChanged(ctx, update.Base, changes, func(_ deps.Project, locked []deps.Package) error {
		before = append(before, locked...)
		return nil
	})
	if err != nil {
		return "", err
	}
	return commit, w.eachChanged(ctx, commit, changes, func(p deps.Project, locked []deps.Package) error {
		return p.Download(ctx, slices.DeleteFunc(locked, func(pkg deps.Package) bool { return slices.Contains(before, pkg) }))
	})
}

// eachChanged checks a commit out, and visits its projects whose lockfiles are among the changes. Of the tools' refusals, only an outage is an error.
func (w *Workspace) eachChanged(ctx context.Context, commit string, changes []git.ChangedPath, visit func(deps.Project, []deps.Package) error) error {
	tree, err := w.checkOutForTools(ctx, commit)
	if err != nil {
		return err
	}
	projects, _ := deps.Projects(tree)
	for _, p := range projects {
		if p.Manager == nil || !slices.ContainsFunc(changes, func(c git.ChangedPath) bool { return c.Path == p.Lockfile }) {
			continue
		}
		locked, err := p.Locked(ctx)
		if err == nil {
			err = visit(p, locked)
		}
		if refusal, ok := errors.AsType[*deps.Refusal](err); !ok && err != nil {
			return err
		} else if ok && Outage(refusal.Output) != "" {
			return fault.Waitf(0, "the new versions cannot be downloaded: %s", plain.Line(Outage(refusal.Output), 300))
		}
	}
	return nil
}

// installForEditing gives an author the new versions to work against, and returns the commit that the tree then holds.
// Setup may well fail on code that has yet to be adapted, so what it says is left to the tests.
func (w *Workspace) installForEditing(ctx context.Context, update Update) (commit string, err error) {
	if commit, err = w.download(ctx, update); err == nil {
		_, err = w.runSetup(ctx, setupRun{commit: commit, untrusted: true, offlineFor: []string{theUpdate}})
	}
	if _, ok := errors.AsType[*NeedsNetwork](err); ok {
		err = nil
	}
	return commit, err
}

const theUpdate = "the dependencies"
