package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/filetree"
)

const fetchedPrefix = "refs/fetched/"

// IncompleteError names a part of a fresh clone that cannot be fetched, and the remedy.
type IncompleteError struct{ Reason string }

func incompletef(format string, args ...any) error {
	return &IncompleteError{fmt.Sprintf(format, args...)}
}

func (m *IncompleteError) Error() string { return m.Reason }

// Unwrap keeps it from being retried.
func (m *IncompleteError) Unwrap() error { return fault.Finalf("%s", m.Reason) }

// Fetch brings commits and their history into the checkout. It does not reach
// for the remote when they are already there.
func (c *Checkout) Fetch(ctx context.Context, remote Remote, commits ...string) error {
	if err := errors.Join(remote.check(), checkIDs(commits...)); err != nil {
		return err
	}
	c.origin, c.branch = withoutCredentials(cmp.Or(remote.Origin, remote.URL)), remote.Branch
	wanted := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(commit string) bool { return c.hasWhole(ctx, commit) })
	err := c.download(ctx, remote, "--update-shallow", wanted)
	switch {
	case remote.isClone() && lacksObjects(err):
		err = c.downloadFromPartial(ctx, remote, wanted)
	case mentions(err, "unadvertised object"):
		err = c.downloadByBranch(ctx, remote, wanted)
	}
	if err != nil {
		return classifyRemoteError(remote, err)
	}
	c.held = append(c.held, commits...)
	return nil
}

// Complete fetches what Restore needs beside a commit itself: LFS content and
// submodules. What is not to be had is an *IncompleteError.
func (c *Checkout) Complete(ctx context.Context, remote Remote, commit string) error {
	if err := errors.Join(remote.check(), checkIDs(commit)); err != nil {
		return err
	}
	if _, err := c.fetchLFS(ctx, remote, commit); err != nil {
		return err
	}
	return c.fetchSubmodules(ctx, remote, commit)
}

// hasWhole is false for a commit that an interrupted fetch left without its files.
func (c *Checkout) hasWhole(ctx context.Context, commit string) bool {
	return commit == c.head || c.git.do(ctx, "rev-list", "--quiet", "--objects", commit, "--not", "--all", "--") == nil
}

func (c *Checkout) download(ctx context.Context, remote Remote, extent string, commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	args := []string{"fetch", "--quiet", "--force", "--no-write-fetch-head", "--no-recurse-submodules", extent}
	args = append(append(args, remote.sender()...), "--", remote.URL)
	for _, commit := range commits {
		args = append(args, commit+":"+fetchedPrefix+commit)
	}
	return c.git.talkingTo(remote).do(ctx, args...)
}

// downloadByBranch serves a remote that gives only what a branch points at, as does
// any SSH server that is not set up for version 2 of git's protocol.
func (c *Checkout) downloadByBranch(ctx context.Context, remote Remote, commits []string) error {
	err := c.git.talkingTo(remote).do(ctx, "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow",
		"--", remote.URL, "+"+branchPrefix+"*:"+fetchedPrefix+"heads/*")
	if err != nil {
		return err
	}
	return c.download(ctx, remote, "--update-shallow", commits) // which asks for nothing that is here
}

func lacksObjects(err error) bool {
	return mentions(err, "promisor", "lazy fetching", "possible repository corruption")
}

// downloadFromPartial gets from a partial clone's own remote what that has, and
// the rest from the clone. Failing that, the clone may still have the newest files.
func (c *Checkout) downloadFromPartial(ctx context.Context, clone Remote, commits []string) error {
	promisorErr := c.downloadPromised(ctx, clone.localPath(), commits)
	if promisorErr == nil && c.download(ctx, clone, "--update-shallow", commits) == nil {
		return nil
	}
	err := c.download(ctx, clone, "--depth=1", commits)
	if !lacksObjects(err) {
		return err
	}
	if _, outage := errors.AsType[*fault.Wait](promisorErr); outage {
		return promisorErr
	}
	return incompletef("Your clone lacks files of commit %.8s, and they cannot be fetched from its remote. Run `git fetch --refetch --no-filter` in it.\n%v",
		commits[0], cmp.Or(promisorErr, err))
}

// downloadPromised leaves the clone as it is, and runs nothing that its config names.
func (c *Checkout) downloadPromised(ctx context.Context, clone string, commits []string) error {
	git := runner{workTree: clone}
	keys, err := git.records(ctx, "config", "-z", "--name-only", "--get-regexp", `^remote\..*\.promisor$`)
	if err != nil || len(keys) == 0 {
		return errors.New("it has no remote that promises them")
	}
	name := strings.TrimSuffix(strings.TrimPrefix(keys[0], "remote."), ".promisor")
	address, err := git.line(ctx, "config", "--get", "remote."+name+".url")
	if err != nil {
		return err
	}
	unpushed, err := git.line(ctx, slices.Concat([]string{"rev-list", "--boundary"}, commits, []string{"--not", "--remotes=" + name, "--"})...)
	if err != nil {
		return err
	}
	promised := slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return strings.Contains(unpushed, commit) })
	for line := range strings.FieldsSeq(unpushed) {
		if boundary, ok := strings.CutPrefix(line, "-"); ok {
			promised = append(promised, boundary)
		}
	}
	// An address may hold a password, which must not be on a command line.
	promisor := Remote{URL: withoutCredentials(address)}
	if promisor.URL != address {
		promisor.Secrets = []string{address}
		promisor.Env = []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + address + ".insteadOf", "GIT_CONFIG_VALUE_0=" + promisor.URL}
	}
	return classifyRemoteError(promisor, c.download(ctx, promisor, "--update-shallow", promised))
}

// DropRewritten deletes the history that neither commit nor any branch or tag of the
// remote has any more, such as a purged secret. What was fetched or made since the
// checkout was opened stays. The remote is asked only on a move to another commit, with
// anything beside its history.
func (c *Checkout) DropRewritten(ctx context.Context, remote Remote, commit string) error {
	if err := errors.Join(remote.check(), checkIDs(commit)); err != nil || c.head == commit {
		return err
	}
	aside, err := c.git.line(ctx, "for-each-ref", "--no-merged="+commit, "--format=%(refname) %(objectname) %(*objectname)")
	if err != nil || aside == "" {
		return err
	}
	theirs, err := c.git.talkingTo(remote).line(ctx, slices.Concat([]string{"ls-remote", "--heads", "--tags"}, remote.sender(), []string{"--", remote.URL})...)
	if err != nil {
		return classifyRemoteError(remote, err)
	}
	held := append(slices.Clone(c.held), commit)
	revisions, tips := "^"+strings.Join(held, "\n^")+"\n", map[string]string{}
	for line := range strings.Lines(theirs) {
		id, _, _ := strings.Cut(line, "\t")
		revisions += "^" + id + "\n"
	}
	for line := range strings.Lines(aside) {
		fields := strings.Fields(line)
		tips[fields[0]] = fields[len(fields)-1]
		revisions += fields[len(fields)-1] + "\n"
	}
	dropped, err := c.git.withInput([]byte(revisions)).line(ctx, "rev-list", "--ignore-missing", "--stdin")
	if err != nil || dropped == "" {
		return err
	}
	var updates strings.Builder
	for ref, id := range tips {
		if strings.Contains(dropped, id) {
			fmt.Fprintf(&updates, "delete %s\n", ref)
		}
	}
	return c.collect(ctx, updates.String(), commit, slices.Compact(slices.Sorted(slices.Values(held))))
}

// collect updates refs, and deletes every object that they and the held commits do not reach.
func (c *Checkout) collect(ctx context.Context, updates, head string, held []string) error {
	// Half done, it would leave objects that no ref tells of. Without the mark, the next open starts afresh.
	for _, name := range []string{intactMark, restoredMark, "index"} {
		if err := filetree.RemoveAll(c.gitFile(name)); err != nil {
			return err
		}
	}
	var release string
	for _, commit := range held {
		updates += "update refs/held/" + commit + " " + commit + "\n"
		release += "delete refs/held/" + commit + "\n"
	}
	updates += "update " + fetchedPrefix + head + " " + head + "\noption no-deref\nupdate HEAD " + head + "\n"
	if err := c.git.withInput([]byte(updates)).do(ctx, "update-ref", "--stdin"); err != nil {
		return err
	}
	c.head = head
	if err := c.git.withConfig("pack.window=0").do(ctx, "gc", "--quiet", "--prune=now"); err != nil {
		return err
	}
	if err := c.git.withInput([]byte(release)).do(ctx, "update-ref", "--stdin"); err != nil {
		return err
	}
	clear(c.submodules)
	if err := errors.Join(filetree.RemoveAll(c.gitFile("modules")), filetree.RemoveAll(c.gitFile("lfs"))); err != nil {
		return err
	}
	return os.WriteFile(c.gitFile(intactMark), nil, 0o644)
}
