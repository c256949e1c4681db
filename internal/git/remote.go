package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

// localGit runs in the operator's repository, which Open has found git to trust. At
// the far end git would ask again, for the git directory and not the folder that was allowed.
const localGit = "git -c 'safe.directory=*' "

// quietReceiver is the far end of a push to a local repository, which our own
// -c options do not reach.
const quietReceiver = localGit + "-c core.hooksPath=/dev/null -c core.fsmonitor= -c receive.autogc=false " +
	"-c receive.denyCurrentBranch=refuse -c receive.updateServerInfo=false receive-pack"

// quickSender is the far end of a local fetch, where compressing costs more than copying.
const quickSender = localGit + "-c pack.window=0 -c pack.compression=1 upload-pack"

// Remote is a repository to fetch from or push to.
type Remote struct {
	// URL is an absolute local path or a URL without credentials.
	URL string
	// PushURL is where pushes go, if not to URL.
	PushURL string
	// Server says that a local path is not the operator's clone but the place that it
	// pushes to, so its hooks and settings apply.
	Server bool
	// Advice is what else may explain a failure to reach it.
	Advice string
	// Env carries credentials (GIT_CONFIG_COUNT and its keys) for the one
	// process that talks to the remote.
	Env []string
	// Secrets are scrubbed from errors and output.
	Secrets []string
	// Origin is the address that a checkout's commands see, if it is not URL.
	Origin string
	// Branch is the default branch's name.
	Branch string
}

// localPath is "" for a remote that is not on this machine.
func (r Remote) localPath() string {
	if path := strings.TrimPrefix(r.URL, "file://"); filepath.IsAbs(path) {
		return path
	}
	return ""
}

// isClone reports whether the remote is the operator's own repository.
func (r Remote) isClone() bool { return r.localPath() != "" && !r.Server }

func (r Remote) forPush() Remote {
	r.URL = cmp.Or(r.PushURL, r.URL)
	return r
}

// sender returns the options of a command that reads the remote.
func (r Remote) sender() []string {
	if !r.isClone() {
		return nil
	}
	return []string{"--upload-pack=" + quickSender}
}

func (r Remote) check() error {
	if r.URL == "" || strings.HasPrefix(r.URL, "-") || withoutCredentials(r.URL) != r.URL {
		return fault.Finalf("the git remote %q must be a path or a URL without credentials", withoutCredentials(r.URL))
	}
	return nil
}

// talkingTo reads the user's git config, which is where proxies, certificate
// authorities and trusted folders are set.
func (r runner) talkingTo(remote Remote) runner {
	git := r.withEnv(remote.Env...).withConfig("protocol.version=2", "protocol.file.allow=always",
		"http.lowSpeedLimit=1", "http.lowSpeedTime=120", "fetch.prune=false", "push.pushOption=", "push.negotiate=false")
	git.ownConfig, git.secrets = false, remote.Secrets
	return git
}

// Push moves a branch of the remote forward to commit, never by force. It
// reports whether the branch is at commit now; if not, someone else's commit is
// in the way.
func (c *Checkout) Push(ctx context.Context, remote Remote, commit, branch string) (pushed bool, err error) {
	if err := errors.Join(remote.check(), checkIDs(commit), checkBranch(branch)); err != nil {
		return false, err
	}
	if err := c.pushLFS(ctx, remote, commit); err != nil {
		return false, err
	}
	switch refusal, err := c.push(ctx, remote, commit, branch); {
	case errors.Is(err, ErrMoved):
		return false, nil
	case refusal == "":
		return err == nil, err
	case strings.Contains(refusal, "checked out"):
		return false, fault.Waitf(0, "the branch %s is checked out in %s: switch to another branch there, so that it can be updated", branch, remote.URL)
	default:
		return false, fault.Finalf("%s refused the push to %s %s", remote.forPush().URL, branch, refusal)
	}
}

func (r Remote) pushCommand() []string {
	args := []string{"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}
	if r.isClone() {
		args = append(args, "--receive-pack="+quietReceiver, "--no-thin") // a partial clone may lack what a delta builds on
	}
	return args
}

// push sets a branch of the remote to commit, or deletes it for "". The error is
// ErrMoved if another commit is in the way. If the far end says no, refusal has its words.
func (c *Checkout) push(ctx context.Context, remote Remote, commit, branch string, flags ...string) (refusal string, err error) {
	remote = remote.forPush()
	git := c.git.talkingTo(remote)
	out, err := git.line(ctx, slices.Concat(remote.pushCommand(), flags, []string{"--", remote.URL, commit + ":" + branchPrefix + branch})...)
	exit, failed := errors.AsType[*exitError](err)
	if !failed {
		return "", err
	}
	_, refusal, refused := strings.Cut(git.scrub(out), "[remote rejected]")
	refusal, _, _ = strings.Cut(refusal, "\n")
	refusal = plain.Line(refusal, 300)
	switch {
	case strings.Contains(out, "\t[rejected]"):
		return "", ErrMoved
	case !refused:
		return "", classifyRemoteError(remote, err)
	case containsAny(strings.ToLower(refusal), "cannot lock", "to lock", "failed to update", "unpack", "internal server error", "timeout", "already exists", "incorrect old value"):
		return "", fmt.Errorf("push %s %s: %w", branch, refusal, err)
	}
	return strings.TrimSpace(refusal + " " + serverMessage(exit.stderr)), nil
}

// serverMessage picks out of git's messages what the far end said.
func serverMessage(stderr string) string {
	var words []string
	for line := range strings.Lines(stderr) {
		if said, ok := strings.CutPrefix(line, "remote:"); ok {
			said = strings.TrimPrefix(strings.TrimSpace(said), "error:") // Gitea starts each line so, the empty ones too
			words = append(words, strings.Fields(said)...)
		}
	}
	return plain.Line(strings.Join(words, " "), 600)
}
