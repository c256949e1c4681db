package git

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

// lfsFilter is the one filter that we run. It works from what fetchLFS has stored, and asks no server.
var lfsFilter = []string{"filter.lfs.process=git-lfs filter-process", "filter.lfs.required=true", "lfs.url=file:///dev/null", "lfs.skipDownloadErrors=false"}

// lfs returns a runner for git-lfs that talks to the remote's own server, whatever .lfsconfig says.
func (c *Checkout) lfs(remote Remote) runner {
	endpoint := strings.TrimSuffix(remote.URL, ".git") + ".git/info/lfs"
	if path := remote.localPath(); path != "" {
		endpoint = "file://" + path
	} else if !strings.HasPrefix(remote.URL, "http") {
		endpoint = remote.URL
	}
	return c.git.talkingTo(remote).withConfig("remote.lfs.url="+remote.URL, "lfs.url="+endpoint, "lfs.pushurl="+endpoint,
		"lfs.storage=lfs", "lfs.locksverify=false", "lfs.fetchrecentalways=false", "lfs.transfer.maxretries=1")
}

// fetchLFS stores the content of a commit's LFS files, and reports whether it has any.
func (c *Checkout) fetchLFS(ctx context.Context, remote Remote, commit string) (used bool, err error) {
	all, err := c.listFiles(ctx, commit)
	if err != nil || !slices.ContainsFunc(all, func(e entry) bool { return strings.HasSuffix(e.path, ".gitattributes") }) {
		return false, err
	}
	err = c.git.withEnv("GIT_LITERAL_PATHSPECS=0").do(ctx, "grep", "--quiet", "--fixed-strings", "filter=lfs", commit, "--", "*.gitattributes")
	if saidNo(err) {
		return false, nil
	}
	// Attributes and .lfsconfig are read from an index.
	indexed, discard, err := c.scratch(ctx, commit)
	if err != nil {
		return false, err
	}
	defer discard()
	files, err := indexed.withEnv("GIT_LITERAL_PATHSPECS=0").records(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if err != nil || len(files) == 0 {
		return false, err
	}
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return true, incompletef("%q is kept in Git LFS. Install git-lfs and put it on PATH.", files[0])
	}
	var sources []Remote
	for _, dir := range append([]string{c.clone}, c.others...) {
		if dir != "" && dir != c.GitDir() && dir != remote.localPath() && (dir == c.clone || isFolder(dir+"/lfs/objects")) {
			sources = append(sources, Remote{URL: dir})
		}
	}
	for _, source := range append(sources, remote) {
		if err = c.lfs(source).withEnv(indexed.env...).do(ctx, "lfs", "fetch", "lfs", commit); err == nil {
			return true, nil
		}
	}
	exit, failed := errors.AsType[*exitError](err)
	if !failed || lfsOutage(remote, err) {
		return true, classifyLFSError(remote, err)
	}
	return true, incompletef("The content of the Git LFS file %q cannot be fetched. Run `git lfs fetch` in your clone, on the default branch.\n%s",
		c.firstMissingLFS(ctx, commit, exit.stderr, files[0]), exit.summary())
}

// lfsFile is a line of `git lfs ls-files --long`.
type lfsFile struct{ id, path string }

func (c *Checkout) lfsFiles(ctx context.Context, revisions ...string) (files []lfsFile, err error) {
	out, err := c.git.line(ctx, append([]string{"lfs", "ls-files", "--long"}, revisions...)...)
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
			files = append(files, lfsFile{id: fields[0], path: fields[2]})
		}
	}
	return files, err
}

// firstMissingLFS names a file that git-lfs complained of by its id.
func (c *Checkout) firstMissingLFS(ctx context.Context, commit, complaint, fallback string) string {
	files, _ := c.lfsFiles(ctx, commit)
	if i := slices.IndexFunc(files, func(f lfsFile) bool { return strings.Contains(complaint, f.id) }); i >= 0 {
		return files[i].path
	}
	return fallback
}

// pushLFS uploads the content of the LFS files that a commit changes, as git's pre-push hook would.
func (c *Checkout) pushLFS(ctx context.Context, remote Remote, commit string) error {
	if used, err := c.fetchLFS(ctx, remote, commit); err != nil || !used {
		return err
	}
	files, err := c.lfsFiles(ctx, commit+"^", commit)
	if err != nil || len(files) == 0 {
		return err
	}
	args := []string{"lfs", "push", "--object-id", "lfs"}
	for _, f := range files {
		args = append(args, f.id)
	}
	return classifyLFSError(remote.forPush(), c.lfs(remote.forPush()).do(ctx, args...))
}

func lfsOutage(remote Remote, err error) bool {
	return remote.localPath() == "" && mentions(err, "dial tcp", "timeout", "connection reset", "server error", "rate limit")
}

func classifyLFSError(remote Remote, err error) error {
	exit, failed := errors.AsType[*exitError](err)
	switch {
	case !failed:
		return err
	case lfsOutage(remote, err):
		return fault.Waitf(0, "cannot reach the Git LFS server of %s: %s", remote.URL, exit.summary())
	}
	return fault.Finalf("the Git LFS server of %s refused: %s", remote.URL, exit.summary())
}
