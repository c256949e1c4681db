// Package gittest makes scratch git repositories for tests. They need no git
// identity and ignore the user's git config.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Files maps slash-separated paths to contents.
type Files map[string]string

// Repo is a repository that a test acts on as a person would.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes a repository whose branch main has one commit with the files.
func New(t testing.TB, files Files) *Repo {
	t.Helper()
	r := Empty(t)
	r.Commit("First commit", files)
	return r
}

// Empty makes a repository with no commits, at a path with a space in it.
func Empty(t testing.TB) *Repo {
	t.Helper()
	r := At(t, newFolder(t))
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	r.Git("config", "commit.gpgsign", "false") // ooda's own git reads the user's config
	return r
}

// At returns a Repo for an existing folder, which may be a bare repository.
func At(t testing.TB, dir string) *Repo { return &Repo{Dir: dir, t: t} }

// Clone clones the repository, with flags such as --bare or --depth=1.
func (r *Repo) Clone(flags ...string) *Repo {
	r.t.Helper()
	clone := At(r.t, newFolder(r.t))
	clone.Git(append(append([]string{"clone", "--quiet", "--template=", "--config=commit.gpgsign=false"}, flags...), "file://"+r.Dir, ".")...)
	return clone
}

// Git runs git and returns its trimmed output. The test ends if git fails.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	out, err := r.Try(args...)
	require.NoError(r.t, err, "git %s: %s", strings.Join(args, " "), out)
	return out
}

// Try runs git and returns its trimmed output, or on failure its complaint.
func (r *Repo) Try(args ...string) (string, error) {
	config := []string{"-c", "protocol.file.allow=always", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	cmd := exec.CommandContext(r.t.Context(), "git", append(config, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true",
		"GIT_AUTHOR_NAME=Pat", "GIT_AUTHOR_EMAIL=pat@example.com", "GIT_COMMITTER_NAME=Pat", "GIT_COMMITTER_EMAIL=pat@example.com",
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		out = append(out, stderr.Bytes()...)
	}
	return strings.TrimSpace(string(out)), err
}

// Path returns the path of a file in the working tree.
func (r *Repo) Path(name string) string { return filepath.Join(r.Dir, filepath.FromSlash(name)) }

// Write writes files into the working tree.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		require.NoError(r.t, os.MkdirAll(filepath.Dir(r.Path(name)), 0o755))
		require.NoError(r.t, os.WriteFile(r.Path(name), []byte(content), 0o644))
	}
}

// Read returns a file of the working tree.
func (r *Repo) Read(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(r.Path(name))
	require.NoError(r.t, err)
	return string(data)
}

// Commit writes and stages files, commits all that is staged, and returns the commit's id.
func (r *Repo) Commit(message string, files Files) string {
	r.t.Helper()
	r.Write(files)
	add := []string{"--literal-pathspecs", "add", "--force", "--"}
	for name := range files {
		add = append(add, name)
	}
	if len(files) > 0 {
		r.Git(add...)
	}
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Head()
}

// CommitOn commits to a branch that is not checked out, also in a bare repository.
func (r *Repo) CommitOn(branch, message string, files Files) string {
	r.t.Helper()
	tree := At(r.t, newFolder(r.t))
	r.Git("worktree", "add", "--quiet", "--detach", tree.Dir, "refs/heads/"+branch)
	commit := tree.Commit(message, files)
	r.Git("update-ref", "refs/heads/"+branch, commit)
	r.Git("worktree", "remove", "--force", tree.Dir)
	return commit
}

// Head returns the id of the commit that is checked out.
func (r *Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}

// Branch returns the commit at a branch, or "" if there is no such branch.
func (r *Repo) Branch(name string) string {
	r.t.Helper()
	return r.Git("for-each-ref", "--format=%(objectname)", "refs/heads/"+name)
}

// Status returns `git status --porcelain`, trimmed. It is empty for a clean tree.
func (r *Repo) Status() string {
	r.t.Helper()
	return r.Git("status", "--porcelain")
}

func newFolder(t testing.TB) string {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := filepath.Join(parent, "the repo")
	require.NoError(t, os.Mkdir(dir, 0o755))
	return dir
}

// SignWithSSH sets the repository's config to sign with a new key, whose signatures git then verifies. It returns the key's file.
func (r *Repo) SignWithSSH() (key string) {
	r.t.Helper()
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		r.t.Skip("ssh-keygen is not installed")
	}
	key = filepath.Join(r.t.TempDir(), "key")
	// No two ECDSA signatures are alike.
	require.NoError(r.t, exec.Command("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	require.NoError(r.t, err)
	require.NoError(r.t, os.WriteFile(key+".allowed", append([]byte("pat@example.com "), public...), 0o600))
	for name, value := range map[string]string{
		"user.name": "Pat", "user.email": "pat@example.com", "user.signingkey": key,
		"commit.gpgsign": "true", "gpg.format": "ssh", "gpg.ssh.allowedSignersFile": key + ".allowed",
	} {
		r.Git("config", name, value)
	}
	return key
}
