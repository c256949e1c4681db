package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
)

const maxSetupTail = 1500

// Source says what the tree is to hold.
type Source struct {
	Commit string
	Patch  []byte
	// Owner is whose work it is, such as a change's id. Ignored files pass from
	// one Prepare to the next only while it stays the same.
	Owner string
	// SetupOnPatch lets setup, which has the network, see the patch.
	SetupOnPatch bool
	// Untrusted marks a model's patch or commands, which never run unconfined unless the operator says so.
	Untrusted bool
}

// Prepare makes the tree the source, with its dependencies installed. A problem
// is a failure of setup_command: a sentence for the operator, then from the
// second line the end of its log. A lost network is a fault.Wait.
func (w *Workspace) Prepare(ctx context.Context, src Source) (problem string, err error) {
	w.source = nil
	if err := w.Fetch(ctx, w.project.Remote, src.Commit); err != nil {
		return "", err
	}
	seen := Source{Commit: src.Commit, Owner: src.Owner} // what setup gets to see
	if src.SetupOnPatch {
		seen = src
	}
	key, err := w.setupKey(ctx, seen)
	if err != nil {
		return "", err
	}
	fresh := !w.stamped(key)
	if fresh {
		if problem, err := w.setUp(ctx, seen); err != nil || problem != "" {
			return problem, err
		}
		if err := w.stamp(key); err != nil {
			return "", err
		}
	}
	if laid := fresh && w.project.Config.SetupCommand == "" && bytes.Equal(seen.Patch, src.Patch); !laid {
		if err := w.Restore(ctx, src.Commit, src.Patch, true); err != nil {
			return "", err
		}
	}
	if w.leftovers, err = w.returnLeftovers(); err != nil {
		return "", err
	}
	w.source = &src
	return "", nil
}

// setupKey sums up all that the result of setup depends on.
func (w *Workspace) setupKey(ctx context.Context, src Source) (string, error) {
	c := w.project.Config
	if c.SetupCommand == "" {
		return fmt.Sprintf("%q", src.Owner), nil
	}
	commit, err := w.commitOf(ctx, src.Commit, src.Patch)
	if err != nil {
		return "", err
	}
	// A script that the command names is as much its input as a manifest.
	words := strings.Fields(strings.ReplaceAll(c.SetupCommand, "./", ""))
	inputs, err := w.Digest(ctx, commit, func(file string) bool { return safety.IsManifest(file) || slices.Contains(words, file) })
	all := fmt.Sprintf("%q", [][]string{{src.Owner, c.SetupCommand, inputs}, c.SetupEnv, c.Sandbox.Env, c.Sandbox.ReadPaths})
	return fmt.Sprintf("%x", sha256.Sum256([]byte(all))), err
}

// commitOf gives a patched commit an id, so that it can be read like any other.
func (w *Workspace) commitOf(ctx context.Context, base string, patch []byte) (string, error) {
	if len(patch) == 0 {
		return base, nil
	}
	return w.Commit(ctx, git.CommitSpec{Base: base, Patch: patch, Message: "Work in progress"})
}

// setUp starts from nothing, so that no file of an earlier command's can ride on setup's network and variables.
func (w *Workspace) setUp(ctx context.Context, src Source) (problem string, err error) {
	if err := w.forget(); err != nil {
		return "", err
	}
	w.warm(ctx)
	c := w.project.Config
	if err := w.Restore(ctx, src.Commit, src.Patch, false); err != nil || c.SetupCommand == "" {
		return "", err
	}
	// Of sandbox.env, setup gets what is written out in the config, but none of the worker's variables.
	stated := slices.DeleteFunc(slices.Clone(c.Sandbox.Env), func(entry string) bool { return !strings.Contains(entry, "=") })
	out := plain.Ends{Head: keptBytes, Tail: keptBytes}
	result, err := w.run(ctx, c.SetupCommand, ShellOptions{
		Timeout: c.SetupTimeout.Duration(), Network: true, Output: &out, Env: w.project.environment(slices.Concat(stated, c.SetupEnv)),
	}, src.Untrusted)
	switch {
	case err != nil:
		return "", err
	case result.ExitCode == 0 && !result.TimedOut:
		return w.keepLeftovers(ctx, src.Commit)
	}
	log := strings.TrimSpace(w.readable(&out))
	if line := lostNetwork.FindString(plain.Tail(log, 4*maxSetupTail)); line != "" {
		return "", fault.Waitf(0, "setup_command cannot reach the network: %s", plain.Line(line, 300))
	}
	if result.TimedOut && fault.Offline() { // npm goes on trying, and says nothing meanwhile
		return "", fault.Waitf(0, "setup_command did not finish, and this machine has no network")
	}
	problem = fmt.Sprintf("setup_command failed with status %d. Correct it, or name the variables that it needs in setup_env.", result.ExitCode)
	if result.TimedOut {
		problem = fmt.Sprintf("setup_command did not finish in %s. Raise setup_timeout_seconds.", c.SetupTimeout.Duration())
	}
	return strings.TrimSpace(problem + "\n" + plain.Tail(log, maxSetupTail)), nil
}

// lostNetwork matches the line in which a package manager tells of an outage.
var lostNetwork = regexp.MustCompile(`(?im)^.*(` + strings.Join([]string{
	`failure in name resolution`, `could(n't| not) resolve (host|proxy)`, `dial tcp: lookup `, `dns error`,
	`name or service not known`, `nodename nor servname`, `network is (unreachable|down)`, `no route to host`,
	`\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ETIMEDOUT|ECONNRESET)\b`, `i/o timeout`, `tls handshake timeout`,
	`(connection|read|operation) timed out`, `connection reset by peer`,
	`\b(429 too many requests|502 bad gateway|503 service unavailable|504 gateway time-?out)`, `code E(429|50[234])`,
}, "|") + `).*$`)
