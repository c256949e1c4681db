package workspace

import (
	"context"
	"slices"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/stack"
)

// Commands are setup_command and test_command for one commit, with "auto" resolved.
type Commands struct{ Setup, Test string }

// CommandsOf resolves a config's commands with what was detected.
func CommandsOf(cfg config.Config, suites stack.Stack) Commands {
	c := Commands{Setup: cfg.SetupCommand, Test: cfg.TestCommand}
	if c.Setup == config.Auto {
		c.Setup = suites.SetupCommand()
	}
	if c.Test == config.Auto {
		c.Test = suites.TestCommand()
	}
	return c
}

// Commands returns those of the prepared source.
func (w *Workspace) Commands() Commands { return w.commands }

// resolveCommands finds the commands for a source, whose patch is in commit. A patch
// that setup may not see has no say in what setup runs either.
func (w *Workspace) resolveCommands(ctx context.Context, src Source, commit string) (err error) {
	cfg := w.project.Config
	var suites Suites
	if cfg.SetupCommand == config.Auto || cfg.TestCommand == config.Auto {
		suites, err = w.Suites(ctx, src.Commit, commit)
	}
	w.commands = CommandsOf(cfg, suites.Both)
	if src.Editing || src.Untrusted && !src.SetupOnPatch {
		w.commands.Setup = CommandsOf(cfg, suites.Base).Setup
	}
	return err
}

// Suites are those of a change's base, its own, and the ones that it is tested with.
type Suites struct{ Base, Own, Both stack.Stack }

// Suites detects the suites of a change from its two commits, which may be the same.
// It cannot escape a suite of its base's by keeping that from being detected.
func (w *Workspace) Suites(ctx context.Context, base, head string) (s Suites, err error) {
	tree, err := w.Tree(ctx, head)
	if err != nil {
		return s, err
	}
	if s.Own, err = stack.Detect(ctx, tree); err != nil || base == head {
		return Suites{s.Own, s.Own, s.Own}, err
	}
	before, err := w.Suites(ctx, base, base)
	s.Base, s.Both = before.Own, slices.Concat(s.Own, before.Own.Lost(s.Own).In(tree))
	return s, err
}

// DetectIn detects the suites of a commit in the operator's repository, with no checkout.
func DetectIn(ctx context.Context, dir, commit string) (stack.Stack, error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	tree, err := repo.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	return stack.Detect(ctx, tree)
}

// DetectDefault is DetectIn for the operator's own copy of the default branch.
func DetectDefault(ctx context.Context, dir string, cfg config.Config) (stack.Stack, error) {
	tree, err := defaultTree(ctx, dir, cfg)
	if err != nil {
		return nil, err
	}
	return stack.Detect(ctx, tree)
}

// DetectChecks finds the checks that the operator's own copy of the default branch configures.
func DetectChecks(ctx context.Context, dir string, cfg config.Config) ([]string, error) {
	tree, err := defaultTree(ctx, dir, cfg)
	if err != nil {
		return nil, err
	}
	return stack.Checks(ctx, tree)
}

func defaultTree(ctx context.Context, dir string, cfg config.Config) (git.Tree, error) {
	repo, _, head, err := git.OpenDefault(ctx, dir, cfg.DefaultBranch)
	if err != nil {
		return git.Tree{}, err
	}
	return repo.Tree(ctx, head)
}
