package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/tools"
)

// keepEdits saves what a call has left in the checkout, and tells the model what it
// does not save. That is undone before the next call, unless git ignores it.
func (t *toolCall) keepEdits(ctx context.Context, co checkout, runner tools.Runner, call llm.Call, text string) (llm.Result, error) {
	patch, left, err := t.meantPatch(ctx, co, runner, call)
	if refused, ok := errors.AsType[*fault.Final](err); ok {
		return t.unchanged("%s\n\nError: its edits were undone: %s", text, refused.Reason), nil
	}
	if err != nil {
		return llm.Result{}, err
	}
	if len(left.Output) > 0 {
		text += fmt.Sprintf("\n[Undone, as the output of tests or a build: %s. To use it, do so in the same command. Only if it belongs in the change, run that again with keep set to true.]",
			plain.List(left.Output, namesBytes))
	}
	if len(left.Unstaged) > 0 && tools.Edits(call.Name) { // commands write logs and builds there on purpose
		text += fmt.Sprintf("\n[Not part of the change, since %s: %s.]", whyUnstaged, plain.List(left.Unstaged, namesBytes))
	}
	if err := t.addLeftOut(t.Folder, left); err != nil {
		return llm.Result{}, err
	}
	name, err := t.savePatch(t.Folder, patch)
	return llm.Result{Text: text, Patch: name}, err
}

// meantPatch returns the work after a call, without the call's by-products. One that may not even be saved is a fault.Final.
func (t *toolCall) meantPatch(ctx context.Context, co checkout, runner tools.Runner, call llm.Call) (patch []byte, left leftOut, err error) {
	if co.SetAside() {
		return nil, left, fault.Finalf("it left a stash or a detached HEAD, and .git lasts only for one command: come back in the same one")
	}
	if patch, err = co.Patch(ctx); err != nil {
		return nil, left, err
	}
	base, named, changed := t.Work.Base, co.filesAmong(runner.Named(call)), patchName(patch) != t.Work.Patch
	if !changed && len(named) == 0 {
		return patch, left, nil
	}
	head, err := co.commitWork(ctx, base, patch)
	if err != nil {
		return nil, left, err
	}
	if left.Unstaged, err = co.missingFrom(ctx, head, named); err != nil || !changed {
		return patch, left, err
	}
	if !tools.Edits(call.Name) {
		if patch, left.Output, err = t.withoutByProducts(ctx, co, runner, call, patch, head); err != nil {
			return nil, left, err
		}
	}
	if len(left.Output) > 0 {
		if head, err = co.commitWork(ctx, base, patch); err != nil {
			return nil, left, err
		}
	}
	return patch, left, co.checkWork(ctx, base, head)
}

func (t *toolCall) withoutByProducts(ctx context.Context, co checkout, runner tools.Runner, call llm.Call, patch []byte, head string) (_ []byte, undone []string, err error) {
	saved, err := t.readPatch(t.Folder, t.Work.Patch)
	if err != nil {
		return nil, nil, err
	}
	before, err := co.commitWork(ctx, t.Work.Base, saved)
	if err != nil {
		return nil, nil, err
	}
	files, err := co.Diff(ctx, before, head)
	if err != nil {
		return nil, nil, err
	}
	undone = runner.ByProducts(call, []string{co.Commands().Test, t.cfg.TestCommandQuick}, files)
	if err := t.checkEditRules(files, undone); err != nil {
		return nil, nil, err
	}
	if len(undone) > 0 {
		patch, err = co.PatchUndoing(ctx, t.Work.Base, before, undone)
	}
	return patch, undone, err
}

// checkEditRules holds what a command did to the rules on edits, since its text need not name the files.
func (t *toolCall) checkEditRules(files []diff.File, undone []string) error {
	if !t.bySandbox {
		return nil
	}
	for _, f := range files {
		for _, name := range f.Names() {
			if v := permissions.EditRestriction(t.settings.Permissions, name); v.Action != "" && !slices.Contains(undone, name) {
				return fault.Finalf("%s. A person can be asked only about a call that names the file", v.Reason)
			}
		}
	}
	return nil
}

func (co checkout) commitWork(ctx context.Context, base string, patch []byte) (string, error) {
	if len(patch) == 0 {
		return base, nil
	}
	return co.Commit(ctx, git.CommitSpec{Base: base, Patch: patch, Message: "Work in progress"})
}

// filesAmong returns the names that are regular files in the checkout.
func (co checkout) filesAmong(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Lstat(filepath.Join(co.Dir(), name))
		return err != nil || !info.Mode().IsRegular()
	})
}

// missingFrom returns the names that a commit lacks.
func (co checkout) missingFrom(ctx context.Context, commit string, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	paths, err := co.Paths(ctx, commit)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(paths, name) }), err
}

// checkWork returns a fault.Final for work that may not even be saved.
func (co checkout) checkWork(ctx context.Context, base, head string) error {
	files, err := co.Diff(ctx, base, head)
	if err != nil {
		return err
	}
	if file := co.env.ownFile(files); file != "" {
		return fault.Finalf("%s belongs to ooda, and no change may touch it", file)
	}
	if co.env.vault.AddsHeld(files) {
		return fault.Finalf("they hold a secret")
	}
	if at := slices.IndexFunc(files, spoilsEncoding); at >= 0 {
		return fault.Finalf("%s is not UTF-8, and would have U+FFFD in the place of its own characters: edit it as bytes", files[at].Path)
	}
	return co.refuseMasks(ctx, base, files)
}

// spoilsEncoding reports whether bytes that are not UTF-8 have become the character that the model is shown for them.
func spoilsEncoding(f diff.File) bool {
	added, deleted := strings.Join(f.AddedLines, "\n"), strings.Join(f.DeletedLines, "\n")
	return !utf8.ValidString(deleted) && strings.Count(added, "\uFFFD") > strings.Count(deleted, "\uFFFD")
}
