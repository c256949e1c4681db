// Package workspace joins a private checkout, the sandbox, the project's setup
// and its tests. All repository code runs through it.
package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
)

// Options is what all of a project's workspaces share.
type Options struct {
	CacheDir   string // as CacheDir gives it
	ProjectDir string // hidden from every command
	Config     config.Config
	Remote     git.Remote
	DenyPorts  []int
	Limiter    *limiter.Limiter    // of the worker's commands
	Mask       func(string) string // masks the secrets in a text
}

// Refusal says why nothing of the repository may run on this host. It is empty if it may.
func (p Options) Refusal(ctx context.Context) (string, error) {
	if p.Config.Sandbox.Mode == config.SandboxOff {
		return "", nil
	}
	return sandbox.Probe(ctx).Strength.Refusal(p.Config.Sandbox.Mode, false), context.Cause(ctx)
}

// environment resolves a list of NAME and NAME=value. An unset variable stays unset.
func environment(entries []string) (pairs []string) {
	for _, entry := range entries {
		if strings.Contains(entry, "=") {
			pairs = append(pairs, entry)
		} else if value := os.Getenv(entry); value != "" {
			pairs = append(pairs, entry+"="+value)
		}
	}
	return pairs
}

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

// CacheDir names the folder for a project's checkouts and build caches.
// It may be deleted whenever no worker runs.
func CacheDir(projectDir string) (string, error) {
	root, err := cacheRoot()
	if err != nil {
		return "", err
	}
	dir, err := filepath.Abs(projectDir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", fmt.Errorf("find the project's folder: %w", err)
	}
	name := unsafeInName.ReplaceAllString(filepath.Base(dir), "-")
	return filepath.Join(root, fmt.Sprintf("%.24s-%.8x", name, sha256.Sum256([]byte(dir)))), nil
}

// Workspace is one slot of a project, held until Close. It is not safe for concurrent use.
type Workspace struct {
	*git.Checkout
	project Options
	slotDir string

	commands  Commands      // for the source of the last Prepare
	source    *Source       // what Prepare last made of the tree; nil if it did not finish
	leftovers []string      // files of setup's that are in the tree
	versions  deps.Versions // that setup resolved, even if it then failed
}

// The slots whose caches are treated apart.
const (
	// Observe runs nothing but the default branch, so the other slots may start from what it has compiled.
	Observe = "observe"
	// Search makes the trials on the default branch's history, so that no cycle waits for one.
	Search = "search"
	// Write is the model's. It judges nothing, so it keeps what it has compiled from one change to the next.
	Write = "write"
)

// Open takes a slot, such as Observe, Write or "verify", and waits while another
// has it. Nothing that untrusted code does in one slot can sway another.
func Open(ctx context.Context, project Options, slot string) (*Workspace, error) {
	if slot == "" || unsafeInName.MatchString(slot) || project.CacheDir == "" {
		return nil, fmt.Errorf("open the workspace %q in %q: it needs a plain name and a cache folder", slot, project.CacheDir)
	}
	dir := filepath.Join(project.CacheDir, slot)
	if err := makeCacheFolder(dir); err != nil {
		return nil, err
	}
	// Tools print real paths, which have to match ours to be cut from tests' names.
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	checkout, err := git.OpenCheckout(ctx, dir)
	if err != nil {
		return nil, err
	}
	others, _ := filepath.Glob(filepath.Join(project.CacheDir, "*", filepath.Base(checkout.GitDir())))
	checkout.BorrowFrom(project.ProjectDir, others)
	return &Workspace{Checkout: checkout, project: project, slotDir: dir}, nil
}

// ShellOptions tunes one command.
type ShellOptions struct {
	Timeout time.Duration // 0 for no limit
	Network bool          // opens it even where sandbox.network does not
	// Output takes what the command prints, unbounded and not yet redacted.
	// Stdout, if set, takes standard output in its place.
	Output, Stdout io.Writer
	Env            []string // NAME=value
	Stdin          string
}

var errUnprepared = errors.New("the workspace has not been prepared")

// activateVenv lets a command find what setup installed for Python.
const activateVenv = `if [ -f .venv/pyvenv.cfg ]; then export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"; fi; `

// Shell runs a script in the prepared tree, in the sandbox.
func (w *Workspace) Shell(ctx context.Context, script string, o ShellOptions) (sandbox.Result, error) {
	if w.source == nil {
		return sandbox.Result{}, errUnprepared
	}
	o.Env = slices.Concat(environment(w.project.Config.Sandbox.Env), o.Env)
	return w.run(ctx, activateVenv+script, o, w.source.Untrusted)
}

func (w *Workspace) run(ctx context.Context, script string, o ShellOptions, untrusted bool) (sandbox.Result, error) {
	if untrusted {
		if err := w.markExposed(); err != nil {
			return sandbox.Result{}, err
		}
	}
	rules := w.project.Config.Sandbox
	policy := sandbox.Policy{
		Mode: rules.Mode, ProjectDir: w.project.ProjectDir,
		Dir: w.Dir(), GitDir: w.GitDir(), CacheDir: w.slotFile(cacheFolder),
		ReadPaths: rules.ReadPaths, Hide: []string{w.project.CacheDir},
		Env: o.Env, Network: o.Network || rules.Network,
		ForwardPorts: rules.ForwardPorts, DenyPorts: w.project.DenyPorts,
	}
	if w.project.ProjectDir != "" {
		place := store.Locate(w.project.ProjectDir) // a linked worktree's git directory, or state_dir, lies elsewhere
		policy.Hide = append(policy.Hide, place.Tree, place.Private, place.Home.Path())
	}
	release, err := w.project.Limiter.Acquire(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer release()
	return sandbox.Run(ctx, policy, sandbox.Command{
		Script: script, Timeout: o.Timeout, Untrusted: untrusted, Stdin: o.Stdin, Output: o.Output, Stdout: o.Stdout,
	})
}

// neverStaged are the agent's own files, which no change may add.
var neverStaged = []string{"config.json", "ooda.json", ".agent/settings.toml", safety.HaltFile}

// Patch returns all that differs from the prepared commit, but for what setup
// left behind and new files in the places of the agent's config and state.
func (w *Workspace) Patch(ctx context.Context) ([]byte, error) {
	if w.source == nil {
		return nil, errUnprepared
	}
	never := slices.Concat(neverStaged, w.leftovers)
	place := store.Locate(w.project.ProjectDir)
	if home, inTree := place.InTree(place.Home.Path()); inTree {
		never = append(never, home)
	}
	if halt := w.project.Config.Safety.HaltFile; halt != "" {
		if inside, err := filepath.Rel(w.project.ProjectDir, halt); err == nil && filepath.IsAbs(halt) {
			halt = inside
		}
		never = append(never, filepath.ToSlash(filepath.Clean(halt)))
	}
	return w.Checkout.Patch(ctx, w.source.Commit, never...)
}
