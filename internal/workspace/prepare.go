package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/filetree"
	"github.com/ooda/ooda/internal/git"
)

// Source says what the tree is to hold.
type Source struct {
	Commit string
	Patch  []byte
	// Owner is whose work it is, such as a change's id. A setup serves one owner.
	Owner string
	// Editing is for a tree from which Patch is taken, and which judges nothing. Setup sees
	// only Commit, its edits to tracked files are undone, and ignored files stay for the owner.
	Editing bool
	// Held are packages that setup keeps at these versions, whatever has been released since.
	Held deps.Versions
	// FreshSetup does setup again from nothing, downloads included.
	FreshSetup bool
	// SetupOnPatch lets setup see an untrusted patch while it has the network and setup_env.
	SetupOnPatch bool
	// Update is the part of an untrusted Patch that moves dependencies, if any.
	Update *Update
	// Untrusted marks a model's patch or commands, which never run unconfined unless the operator says so.
	Untrusted bool
}

// Prepare makes the tree, and the sandbox's home, what a fresh clone of the
// source and its setup give, whatever has run there. A problem is why it cannot:
// a sentence for the operator, then from the second line the evidence. A lost
// network is a fault.Wait, and a patch that needs SetupOnPatch a *NeedsNetwork.
func (w *Workspace) Prepare(ctx context.Context, src Source) (problem string, err error) {
	w.source, w.leftovers, w.versions = nil, nil, nil
	if err := os.RemoveAll(w.slotFile(claimFile)); err != nil {
		return "", err
	}
	commit, err := w.fetch(ctx, src)
	if missing, ok := errors.AsType[*git.IncompleteError](err); ok {
		return missing.Reason, nil
	}
	if err == nil {
		err = w.resolveCommands(ctx, src, commit)
	}
	switch {
	case err != nil:
	case src.Editing:
		problem, err = w.prepareForEditing(ctx, src)
	default:
		problem, err = w.prepareClean(ctx, src, commit)
	}
	if err == nil && problem == "" {
		w.source = &src
	}
	return problem, err
}

// fetch gets all that the source needs, and returns the commit that has its patch.
func (w *Workspace) fetch(ctx context.Context, src Source) (commit string, err error) {
	remote := w.project.Remote
	if err := w.Fetch(ctx, remote, src.Commit); err != nil {
		return "", err
	}
	if err := w.DropRewritten(ctx, remote, src.Commit); err != nil {
		return "", err
	}
	if err := w.Complete(ctx, remote, src.Commit); err != nil {
		return "", err
	}
	if commit, err = w.commitOf(ctx, src.Commit, src.Patch); err != nil || commit == src.Commit {
		return commit, err
	}
	return commit, w.Complete(ctx, remote, commit)
}

func (w *Workspace) prepareClean(ctx context.Context, src Source, commit string) (problem string, err error) {
	hiddenFromSetup := src.Untrusted && !src.SetupOnPatch && commit != src.Commit
	record, key := w.readRecord(), w.setupKey(src, commit)
	if record.Key == key && !record.expired() && !src.FreshSetup {
		if changed, err := w.changedInputs(ctx, record, commit, hiddenFromSetup); err == nil && len(changed) == 0 && w.reset(ctx, record, commit) == nil {
			w.versions = record.Versions
			return "", nil
		}
	}
	if err := w.dropSetup(ctx, record, src); err != nil {
		return "", err
	}
	first := setupRun{commit: commit, held: src.Held, untrusted: src.Untrusted}
	if hiddenFromSetup {
		first = setupRun{commit: src.Commit}
	}
	if record, problem, err = w.setUp(ctx, first); err != nil || problem != "" {
		return problem, err
	}
	changed, err := w.changedInputs(ctx, record, commit, hiddenFromSetup)
	if err != nil {
		return "", err
	}
	if hiddenFromSetup && src.Update != nil {
		if _, err := w.download(ctx, *src.Update); err != nil {
			return "", err
		}
		if len(changed) == 0 {
			changed = []string{theUpdate}
		}
	}
	if len(changed) > 0 { // setup builds or copies what the patch edits, and has by now downloaded what it needs
		if record, problem, err = w.setUp(ctx, setupRun{commit: commit, untrusted: true, offlineFor: changed}); err != nil || problem != "" {
			return problem, err
		}
	}
	if record.Key = key; record.Commit != commit {
		return "", w.reset(ctx, record, commit)
	}
	return "", w.writeRecord(record)
}

func (w *Workspace) prepareForEditing(ctx context.Context, src Source) (problem string, err error) {
	record, key := w.readRecord(), w.setupKey(src, src.Commit)
	deleted := isEmpty(w.Dir()) || !exists(w.slotFile(cacheFolder)) || !exists(w.slotFile(leftoverFolder))
	if record.Key != key || record.expired() || src.FreshSetup || deleted {
		if err := errors.Join(w.dropSetup(ctx, record, src), os.MkdirAll(w.slotFile(leftoverFolder), 0o700)); err != nil {
			return "", err
		}
		if err := w.checkOutAfresh(ctx, src.Commit); err != nil {
			return "", err
		}
		if problem, err := w.runSetup(ctx, setupRun{commit: src.Commit}); err != nil || problem != "" {
			return problem, err
		}
		installed := src.Commit
		if src.Update != nil {
			if installed, err = w.installForEditing(ctx, *src.Update); err != nil {
				return "", err
			}
		}
		if problem, err := w.keepLeftovers(ctx, installed); err != nil || problem != "" {
			return problem, err
		}
		if err := w.writeRecord(&setupRecord{Key: key, At: time.Now(), Commit: src.Commit}); err != nil {
			return "", err
		}
	}
	if err := w.RestoreWork(ctx, src.Commit, src.Patch); err != nil {
		return "", err
	}
	w.leftovers, err = w.returnLeftovers(ctx)
	return "", err
}

// setupKey sums up all that the result of setup depends on, but for the files that it uses.
func (w *Workspace) setupKey(src Source, commit string) string {
	if !src.Untrusted && !src.Editing {
		commit = "" // the caches may serve another
	}
	c, remote := w.project.Config, w.project.Remote
	all := fmt.Sprintf("%#v", []any{
		w.Dir(), src.Owner, commit, src.Editing, src.SetupOnPatch, src.Held, remote.URL, remote.Origin, remote.Branch,
		w.commands.Setup, c.SetupEnv, c.Sandbox.Mode, c.Sandbox.Env, c.Sandbox.ReadPaths,
	})
	return fmt.Sprintf("%x", sha256.Sum256([]byte(all)))
}

// commitOf makes a commit of a patch, so that it is read and tested like any other.
func (w *Workspace) commitOf(ctx context.Context, base string, patch []byte) (string, error) {
	if len(patch) == 0 {
		return base, nil
	}
	return w.Commit(ctx, git.CommitSpec{Base: base, Patch: patch, Message: "Work in progress", When: time.Unix(1e9, 0)})
}

// dropSetup removes the last setup, so that the next runs no earlier command's file with the network and setup_env.
func (w *Workspace) dropSetup(ctx context.Context, last *setupRecord, src Source) error {
	if err := errors.Join(ctx.Err(), os.RemoveAll(w.slotFile(recordFile)), os.RemoveAll(w.slotFile(leftoverFolder))); err != nil {
		return err
	}
	return w.clearCache(ctx, src.Editing, src.FreshSetup || last.Key != "" && last.expired())
}

func (w *Workspace) checkOutAfresh(ctx context.Context, commit string) error {
	if err := errors.Join(filetree.RemoveAll(w.Dir()), filetree.RemoveAll(w.slotFile(savedFolder))); err != nil {
		return fmt.Errorf("clear the checkout: %w", err)
	}
	return w.Restore(ctx, commit, nil, false)
}

// setUp runs setup in a fresh checkout, and saves what it made.
func (w *Workspace) setUp(ctx context.Context, run setupRun) (record *setupRecord, problem string, err error) {
	if err := w.checkOutAfresh(ctx, run.commit); err != nil {
		return nil, "", err
	}
	before, err := filetree.Scan(ctx, w.Dir())
	if err == nil {
		err = filetree.Tick(w.slotDir)
	}
	if err == nil {
		run.constraints, err = w.hold(run.held)
	}
	if err == nil {
		problem, err = w.runSetup(ctx, run)
	}
	if err != nil {
		return nil, "", err
	}
	record = &setupRecord{At: time.Now(), Commit: run.commit, CheckedOut: run.commit, Inputs: w.observeReads(before), Downloads: w.filledCaches()}
	if w.versions, err = w.installed(ctx, run.commit); err != nil || problem != "" {
		return nil, problem, err
	}
	record.Versions = w.versions
	if record.Tree, err = filetree.Save(ctx, w.Dir(), w.saved("tree"), before); err == nil {
		record.Cache, err = filetree.Save(ctx, w.slotFile(cacheFolder), w.saved(cacheFolder), nil, toolCaches...)
	}
	if err != nil {
		return nil, "", fmt.Errorf("save what setup_command made: %w", err)
	}
	record.Inputs.Copied = record.Tree.Copied(w.Dir())
	return record, "", nil
}

// reset undoes all that has happened since setup, and moves the tracked files to commit.
func (w *Workspace) reset(ctx context.Context, record *setupRecord, commit string) error {
	if err := record.Cache.Restore(ctx, w.slotFile(cacheFolder), w.saved(cacheFolder)); err != nil {
		return err
	}
	filled := w.filledCaches()
	if slices.ContainsFunc(record.Downloads, func(name string) bool { return !slices.Contains(filled, name) }) {
		return errors.New("the downloads have been deleted")
	}
	complete, err := record.Tree.Prune(ctx, w.Dir())
	if err != nil {
		return err
	}
	if !complete || record.CheckedOut != commit || !w.Restored() {
		if err := w.Restore(ctx, commit, nil, true); err != nil {
			return err
		}
		record.CheckedOut = commit
	}
	if err := record.Tree.Restore(ctx, w.Dir(), w.saved("tree")); err != nil {
		return err
	}
	return w.writeRecord(record)
}
