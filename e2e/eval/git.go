package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func git(ctx context.Context, dir string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", append([]string{"--literal-pathspecs"}, args...)...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr = dir, &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}

// copyHistory makes a repository in dir whose main is a revision of another. It has no remote,
// and no object or tag that the revision does not lead to.
func copyHistory(ctx context.Context, from, revision, dir string) error {
	commit, err := git(ctx, from, "rev-parse", "--verify", revision)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"},
		{"config", "user.name", "ooda evaluation"},
		{"config", "user.email", "eval@example.invalid"},
		{"config", "commit.gpgSign", "false"},
		{"config", "core.hooksPath", os.DevNull},
		{"-c", "core.logAllRefUpdates=false", "fetch", "--quiet", "--update-head-ok", "--no-write-fetch-head", from, commit + ":refs/heads/main"},
		{"reset", "--quiet", "--hard"},
	} {
		if _, err := git(ctx, dir, args...); err != nil {
			return err
		}
	}
	return nil
}

// changedTests lists the test files that differ between two revisions.
func changedTests(ctx context.Context, dir, from, to string, flags ...string) ([]string, error) {
	out, err := git(ctx, dir, slices.Concat([]string{"diff-tree", "-r", "-z", "--name-only"}, flags, []string{from, to})...)
	return slices.DeleteFunc(strings.Split(out, "\x00"), func(file string) bool { return !testFile.MatchString(file) }), err
}
