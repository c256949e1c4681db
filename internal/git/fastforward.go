package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/internal/fault"
)

// forwardTimeout bounds the one step that cancelling does not interrupt.
const forwardTimeout = time.Minute

// ErrMoved says that a branch is no longer where the caller saw it.
var ErrMoved = errors.New("the branch has moved")

// operations are the marks of unfinished work in a worktree. A ref need not be a file.
var operations = []struct {
	mark, name string
	isRef      bool
}{
	{"rebase-merge", "a rebase", false}, {"rebase-apply", "a rebase or `git am`", false}, {"MERGE_HEAD", "a merge", true},
	{"CHERRY_PICK_HEAD", "a cherry-pick", true}, {"REVERT_HEAD", "a revert", true}, {"sequencer", "a cherry-pick or revert", false},
	{"BISECT_START", "a bisection", false},
}

// FastForward moves a branch from one commit to a descendant, and with it the
// worktree that has it checked out. If that would disturb the operator's work,
// nothing moves and obstacle says why. The error is ErrMoved if the branch is
// not at from.
func (r *Repo) FastForward(ctx context.Context, branch, from, to string) (obstacle string, err error) {
	forward, err := r.IsAncestor(ctx, from, to)
	if err != nil {
		return "", err
	}
	if !forward {
		return "", fault.Finalf("moving %s to %.12s would drop commits, since that does not build on %.12s", branch, to, from)
	}
	if err := r.checkAt(ctx, branch, from); err != nil {
		return "", err
	}
	users, err := r.worktreesOn(ctx, branch)
	switch {
	case err != nil:
		return "", err
	case len(users) > 1:
		return fmt.Sprintf("%s is checked out in both %s and %s: switch one of them to another branch", branch, users[0].dir(), users[1].dir()), nil
	case len(users) == 1:
		obstacle, err = users[0].fastForward(ctx, branch, from, to)
	default:
		err = r.moveRef(ctx, branch, from, to)
	}
	if (obstacle != "" || err != nil) && errors.Is(r.checkAt(ctx, branch, from), ErrMoved) {
		return "", ErrMoved
	}
	if exit, ok := errors.AsType[*exitError](err); ok && mentions(err, ".lock") {
		return "git has locked the repository: " + exit.summary(), nil
	}
	return obstacle, err
}

func (r *Repo) checkAt(ctx context.Context, branch, commit string) error {
	head, err := r.DefaultHead(ctx, branch)
	if err == nil && head != commit {
		return ErrMoved
	}
	return err
}

func (r *Repo) moveRef(ctx context.Context, branch, from, to string) error {
	local, err := r.BranchHead(ctx, branch)
	if err != nil {
		return err
	}
	if local == "" {
		from = "" // so far only origin's; this tells git that it must not exist
	}
	return r.git.do(ctx, "update-ref", "-m", "ooda: fast-forward", branchPrefix+branch, to, from)
}

func (w worktree) fastForward(ctx context.Context, branch, from, to string) (obstacle string, err error) {
	if obstacle, err := w.busy(ctx); obstacle != "" || err != nil {
		return obstacle, err
	}
	deltas, err := w.deltas(ctx, from, to, "--no-renames")
	if err != nil {
		return "", err
	}
	filters, err := w.disableFilters(ctx)
	if err != nil {
		return "", err
	}
	if obstacle, err := w.needsFilter(ctx, deltas, filters); obstacle != "" || err != nil {
		return obstacle, err
	}
	arrived, obstacle, err := w.inspect(ctx, deltas)
	if obstacle != "" || err != nil {
		return obstacle, err
	}
	// The operator may have committed or switched branches while we looked.
	if head, err := w.git.line(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"); err != nil || head != from+"\n"+branchPrefix+branch {
		return "", cmp.Or(err, ErrMoved)
	}
	return w.move(ctx, branch, from, to, deltas, arrived)
}

// move updates files, index and branch in one git process, which neither a
// cancellation nor our own death interrupts: half of it would look like edits.
func (w worktree) move(ctx context.Context, branch, from, to string, deltas []delta, arrived []string) (obstacle string, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), forwardTimeout)
	defer cancel()
	if err := updateIndex(ctx, w.git, arrived, "--add", "--remove", "--stdin"); err != nil {
		return "", err
	}
	kept := w.backUp(slices.DeleteFunc(slices.Clone(deltas), func(d delta) bool { return slices.Contains(arrived, d.new.path) }))
	defer kept.discard()
	err = w.git.withConfig("branch."+branch+".mergeOptions=", "pull.twohead=ort").withEnv("GIT_REFLOG_ACTION=ooda").
		do(ctx, "merge", "--quiet", "--ff-only", "--no-stat", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", to)
	if mentions(err, "update_ref failed for ref 'head'") { // the files have moved and the branch has not
		return "", errors.Join(err, w.git.do(ctx, "read-tree", "-m", "-u", to, from))
	}
	if mentions(err, "no space left", "quota exceeded", "file too large", "input/output error", "unable to write", "unable to create file") {
		if err := kept.restore(ctx); err != nil {
			return "", fault.Finalf("git could not finish updating %s, nor put it back: free some space, and run `git restore .` there (%v)", w.dir(), err)
		}
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return fmt.Sprintf("git will not update %s: %s", w.dir(), exit.summary()), nil
	}
	return "", err
}

func (w worktree) busy(ctx context.Context) (obstacle string, err error) {
	if !exists(filepath.Join(w.dir(), ".git")) {
		return fmt.Sprintf("the worktree %s cannot be reached: mount it, or remove it with `git worktree remove`", w.dir()), nil
	}
	for _, op := range operations {
		var id string
		if op.isRef {
			if id, err = w.resolve(ctx, op.mark); err != nil {
				return "", err
			}
		}
		if id != "" || !op.isRef && w.has(op.mark) {
			return fmt.Sprintf("%s is in progress in %s: finish or abort it", op.name, w.dir()), nil
		}
	}
	if w.has("index.lock") {
		return fmt.Sprintf("another git is at work in %s: if none is, remove %s", w.dir(), filepath.Join(w.git.gitDir, "index.lock")), nil
	}
	return "", nil
}

// disableFilters keeps w from running any configured filter, and returns their names.
func (w *worktree) disableFilters(ctx context.Context) ([]string, error) {
	keys, err := w.git.records(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\..+\.`)
	if err != nil && !saidNo(err) {
		return nil, err
	}
	var names []string
	for _, key := range keys {
		w.git = w.git.withConfig(key + "=")
		names = append(names, key[len("filter."):strings.LastIndex(key, ".")])
	}
	return names, nil
}

// needsFilter finds a file that could not be written right without its filter, such as Git LFS.
func (w worktree) needsFilter(ctx context.Context, deltas []delta, filters []string) (obstacle string, err error) {
	if len(filters) == 0 {
		return "", nil
	}
	names := make([]string, len(deltas))
	for i, d := range deltas {
		names[i] = d.new.path
	}
	records, err := w.git.feed(ctx, names, "check-attr", "-z", "--stdin", "filter")
	for record := range slices.Chunk(records, 3) {
		if len(record) == 3 && slices.Contains(filters, record[2]) {
			return fmt.Sprintf("%q needs the git filter %q, which ooda does not run: merge the branch by hand", record[0], record[2]), nil
		}
	}
	return "", err
}

// inspect looks for the operator's work in the files about to change. Files
// that already hold their new content, as after a power cut, have arrived.
func (w worktree) inspect(ctx context.Context, deltas []delta) (arrived []string, obstacle string, err error) {
	records, err := w.git.records(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
	if err != nil {
		return nil, "", err
	}
	states := map[string]string{}
	for _, record := range records {
		states[record[3:]] = record[:2]
	}
	for _, d := range deltas {
		name := d.new.path
		file := filepath.Join(w.dir(), name)
		state, edited := states[name]
		if inTheWay := d.status == 'A' && exists(file) && !isFolder(file); !edited && !inTheWay {
			continue
		}
		same, err := w.holds(ctx, d.new)
		switch {
		case err != nil:
			return nil, "", err
		case same && (!edited || strings.Contains(state, " ")): // with both letters, a third version is staged
			arrived = append(arrived, name)
		case edited:
			return nil, fmt.Sprintf("%q has uncommitted edits in %s: commit or stash them", name, w.dir()), nil
		default:
			return nil, fmt.Sprintf("the untracked file %q in %s would be overwritten: move it away", name, w.dir()), nil
		}
	}
	return arrived, "", nil
}

// holds reports whether the worktree has just what the entry says.
func (w worktree) holds(ctx context.Context, e entry) (bool, error) {
	file := filepath.Join(w.dir(), e.path)
	info, err := os.Lstat(file)
	if missing := err != nil || info.IsDir(); missing || e.mode == modeNone {
		return missing && e.mode == modeNone, nil
	}
	var id string
	if target, linkErr := os.Readlink(file); linkErr == nil && e.mode == modeSymlink {
		id, err = w.git.withInput([]byte(target)).line(ctx, "hash-object", "--stdin")
	} else if info.Mode().IsRegular() && e.mode != modeSymlink {
		id, err = w.git.line(ctx, "hash-object", "--", e.path)
	}
	return id == e.id, err
}
