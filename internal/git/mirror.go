package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/internal/fault"
)

// answerTimeout ends a wait for a server that says nothing, or for a passphrase that nobody is there to give.
const answerTimeout = 2 * time.Minute

// Heads asks a remote where some branches are. One that it lacks is left out.
func (r Remote) Heads(ctx context.Context, branches ...string) (map[string]string, error) {
	args := slices.Concat([]string{"ls-remote", "--heads"}, r.sender(), []string{"--", r.URL})
	for _, branch := range branches {
		if err := errors.Join(r.check(), checkBranch(branch)); err != nil {
			return nil, err
		}
		args = append(args, branchPrefix+branch)
	}
	out, err := r.ask(ctx, noRepository(), args...)
	heads := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		if id, name, ok := strings.Cut(line, "\t"+branchPrefix); ok {
			heads[name] = id
		}
	}
	return heads, err
}

// TryPush proves that the remote lets us push, and changes nothing there.
func (r Remote) TryPush(ctx context.Context) error {
	temp, discard, err := emptyGitDir(ctx)
	if err != nil {
		return err
	}
	defer discard()
	r = r.forPush()
	_, err = r.ask(ctx, temp.git, slices.Concat(r.pushCommand(), []string{"--dry-run", "--", r.URL, ":refs/heads/auto/none"})...)
	if saidNo(err) { // it turned down the deletion, so it let us in
		return nil
	}
	return err
}

// ask runs a command that only exchanges a few lines with the remote.
func (r Remote) ask(ctx context.Context, git runner, args ...string) (string, error) {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	out, err := git.talkingTo(r).line(limited, args...)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return "", fault.Waitf(0, "%s does not answer: check the network, and that its credentials need no prompt", r.URL)
	}
	return out, classifyRemoteError(r, err)
}

// Mirror is a private copy of some of a remote's history, with no files. It is a cache, held until Close.
type Mirror struct {
	checkout *Checkout
	remote   Remote
}

// OpenMirror makes or mends the mirror in dir. It waits while anyone else has it open.
func OpenMirror(ctx context.Context, dir string, remote Remote) (*Mirror, error) {
	checkout, err := OpenCheckout(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &Mirror{checkout: checkout, remote: remote}, nil
}

// Close lets others open the mirror.
func (m *Mirror) Close() error { return m.checkout.Close() }

// Repo reads and merges what has been fetched.
func (m *Mirror) Repo() *Repo {
	return &Repo{history: m.checkout.history, commonDir: m.checkout.GitDir()}
}

// Fetch brings in commits that the remote has just named as heads.
func (m *Mirror) Fetch(ctx context.Context, heads ...string) error {
	err := m.checkout.Fetch(ctx, m.remote, heads...)
	if _, final := errors.AsType[*fault.Final](err); final && strings.Contains(err.Error(), lostCommit) {
		return fmt.Errorf("a branch of %s moved while it was fetched", m.remote.URL)
	}
	return err
}

// DropRewritten deletes the history that the remote has dropped, but for what was fetched since the mirror was opened.
func (m *Mirror) DropRewritten(ctx context.Context, head string) error {
	if err := m.checkout.git.do(ctx, "symbolic-ref", "HEAD", branchPrefix+"none"); err != nil { // nothing is checked out here
		return err
	}
	m.checkout.head = ""
	return m.checkout.DropRewritten(ctx, m.remote, head)
}

// Pack returns all that the heads add to base, for Unpack.
func (m *Mirror) Pack(ctx context.Context, base string, heads ...string) ([]byte, error) {
	if err := errors.Join(checkIDs(base), checkIDs(heads...)); err != nil {
		return nil, err
	}
	return m.checkout.git.withInput([]byte(strings.Join(heads, "\n")+"\n^"+base+"\n")).run(ctx, "pack-objects", "--quiet", "--revs", "--stdout")
}

// Unpack brings back commits that the remote no longer has.
func (m *Mirror) Unpack(ctx context.Context, pack []byte) error {
	return m.checkout.git.withInput(pack).do(ctx, "unpack-objects", "-q")
}

// FastForward moves a branch of the remote from one commit to a descendant. The
// error is ErrMoved if the branch is elsewhere. If the server says no, refusal has its words.
func (m *Mirror) FastForward(ctx context.Context, branch, from, to string) (refusal string, err error) {
	forward, err := m.checkout.IsAncestor(ctx, from, to)
	if err == nil && !forward {
		err = fault.Finalf("commit %.8s does not build on %.8s, and ooda never pushes by force", to, from)
	}
	if err != nil {
		return "", err
	}
	return m.swap(ctx, branch, from, to)
}

// DeleteBranch removes a branch of the remote, unless it has left the commit at or the server keeps it.
func (m *Mirror) DeleteBranch(ctx context.Context, branch, at string) (gone bool, err error) {
	heads, err := m.remote.Heads(ctx, branch)
	if err != nil || heads[branch] != at {
		return err == nil && heads[branch] == "", err
	}
	refusal, err := m.swap(ctx, branch, at, "")
	if errors.Is(err, ErrMoved) {
		return false, nil
	}
	return err == nil && refusal == "", err
}

// swap changes a branch only if it is at from. Without the lease, a push would also
// succeed on a branch that was just wound back, and so restore what was dropped.
func (m *Mirror) swap(ctx context.Context, branch, from, to string) (refusal string, err error) {
	if err := errors.Join(m.remote.check(), checkIDs(from), checkBranch(branch)); err != nil {
		return "", err
	}
	return m.checkout.push(ctx, m.remote, to, branch, "--force-with-lease="+branchPrefix+branch+":"+from)
}
