package githubtest

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git/gittest"
)

func (s *Server) importRepository(sourceDir string) {
	source, err := filepath.Abs(sourceDir)
	require.NoError(s.t, err)
	s.DefaultBranch = cmp.Or(gittest.At(s.t, source).Git("branch", "--show-current"), "main")
	bare := gittest.At(s.t, s.Dir)
	bare.Git("init", "--quiet", "--bare", "--template=", "--initial-branch="+s.DefaultBranch)
	bare.Git("fetch", "--quiet", "--update-shallow", source, "refs/heads/*:refs/heads/*")
	// Nothing is ever packed, so the branches can be read without starting git.
	bare.Git("config", "receive.autogc", "false")
	bare.Git("config", "uploadpack.allowAnySHA1InWant", "true")
	s.heads = s.readHeads()
}

// git may run on a handler's goroutine, so it never ends the test.
func (s *Server) git(args ...string) (string, bool) {
	out, err := gittest.At(s.t, s.Dir).Try(args...)
	return out, err == nil
}

func (s *Server) mustGit(args ...string) string {
	out, ok := s.git(args...)
	assert.True(s.t, ok || s.t.Context().Err() != nil, "git %v: %s", args, out)
	return out
}

func (s *Server) isAncestor(commit, of string) bool {
	_, ok := s.git("merge-base", "--is-ancestor", commit, of)
	return ok
}

func (s *Server) readHeads() map[string]string {
	heads, root := map[string]string{}, os.DirFS(filepath.Join(s.Dir, "refs", "heads"))
	_ = fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, _ error) error {
		if data, err := fs.ReadFile(root, name); err == nil && !strings.HasSuffix(name, ".lock") {
			heads[name] = strings.TrimSpace(string(data))
		}
		return nil
	})
	return heads
}

// noticePushes brings pull requests and CI up to date with the branches.
func (s *Server) noticePushes() {
	before := s.heads
	s.heads = s.readHeads()
	for _, branch := range slices.Sorted(maps.Keys(s.heads)) {
		if head := s.heads[branch]; head != before[branch] {
			s.untested = append(s.untested, Commit{Branch: branch, SHA: head, server: s})
		}
	}
	for _, pr := range s.items {
		switch head := s.heads[pr.Branch]; {
		case pr.Branch == "", pr.fork, pr.State != Open:
		case head == "":
			s.close(pr, Maintainer)
		case head != pr.Head && !s.settings.StalePulls:
			pr.Head = head
			s.setQueued(pr, Maintainer, false)
		}
	}
}

// serveGit reports whether a branch has changed.
func (s *Server) serveGit(w http.ResponseWriter, c *call) (changed bool) {
	program, err := exec.LookPath("git")
	assert.NoError(s.t, err)
	backend := cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Dir: s.Dir, Root: "/" + Repo + ".git",
		Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: []string{
			"GIT_PROJECT_ROOT=" + s.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + c.user,
			"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		},
	}
	s.do(func() {
		if strings.Contains(c.URL.RequestURI(), "git-receive-pack") && !s.mayWrite(c.user) {
			http.Error(w, "Permission to "+Repo+" denied to "+c.user, http.StatusForbidden)
			return
		}
		if s.settings.barsPush() && s.users[c.user] != Admin {
			backend.Env = append(backend.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=receive.hideRefs", "GIT_CONFIG_VALUE_0=refs/heads/"+s.DefaultBranch)
		}
		r := c.Clone(c.Context())
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(c.body)), int64(len(c.body)), nil
		backend.ServeHTTP(w, r)
		changed = !maps.Equal(s.heads, s.readHeads())
	})
	return changed
}

// Head returns the commit at a branch, or "" if there is no such branch.
func (s *Server) Head(branch string) (head string) {
	s.do(func() { head = s.heads[branch] })
	return head
}

// Branches returns the names of all branches, sorted.
func (s *Server) Branches() (names []string) {
	s.do(func() { names = slices.Sorted(maps.Keys(s.heads)) })
	return names
}

// File returns a file at a branch or commit without the space around it, or "" if it is not there.
func (s *Server) File(revision, name string) string {
	if content, ok := s.git("show", revision+":"+name); ok {
		return content
	}
	return ""
}

// Commit pushes a person's commit, whatever the rules, and returns it. A new
// branch starts from the default one.
func (s *Server) Commit(branch, message string, files map[string]string) (commit string) {
	s.t.Helper()
	s.do(func() {
		if s.heads[branch] == "" {
			s.mustGit("branch", branch, s.DefaultBranch)
		}
		commit = gittest.At(s.t, s.Dir).CommitOn(branch, message, files)
	})
	return commit
}

// DeleteBranch deletes a branch, which closes its pull request.
func (s *Server) DeleteBranch(branch string) {
	s.do(func() { s.mustGit("update-ref", "-d", "refs/heads/"+branch) })
}
