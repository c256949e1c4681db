package remote_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/forgetest"
	"github.com/ooda/ooda/internal/forge/remote"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

const (
	branch   = "auto/dev-cycle/c1"
	password = "only-for-this-test"
)

// TestMain gives git a global config whose one credential helper knows the password.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "ooda-remote")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	config := filepath.Join(dir, "gitconfig")
	helper := "[credential]\n\thelper = \"!f() { echo username=pat; echo password=$SHOP_PASSWORD; }; f\"\n"
	if err := os.WriteFile(config, []byte(helper), 0o600); err != nil {
		panic(err)
	}
	for name, value := range map[string]string{"GIT_CONFIG_GLOBAL": config, "GIT_CONFIG_NOSYSTEM": "1", "SHOP_PASSWORD": password, "GIT_ASKPASS": ""} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

func TestSuite(t *testing.T) {
	t.Parallel()
	for name, address := range map[string]func(*gittest.Repo) string{
		"over a path": func(bare *gittest.Repo) string { return bare.Dir },
		"over HTTP":   func(bare *gittest.Repo) string { return bare.Serve(gittest.Password("pat", password)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forgetest.Run(t, func(t *testing.T, seed *gittest.Repo) forgetest.Subject {
				bare := seed.Clone("--bare")
				return forgetest.Subject{
					Forge: remote.New(options(t, seed, address(bare))), Repo: bare,
					MergeByHand: func(p forge.Proposal) {
						bare.Git("update-ref", "refs/heads/main", bare.Git("commit-tree", "-m", "Squashed", "-p", "main", p.Head+"^{tree}"))
						bare.Git("branch", "-D", p.Branch)
					},
					RejectByHand: func(p forge.Proposal) { bare.Git("branch", "-D", p.Branch) },
				}
			})
		})
	}
}

func options(t *testing.T, clone *gittest.Repo, address string) remote.Options {
	t.Helper()
	clone.Git("config", "remote.origin.url", address)
	repo, err := git.Open(t.Context(), clone.Dir)
	require.NoError(t, err)
	origin, err := repo.OriginRemote(t.Context(), nil)
	require.NoError(t, err)
	origin.Branch = "main"
	return remote.Options{Clone: repo, Origin: origin, MirrorDir: t.TempDir(), StateDir: t.TempDir()}
}

// scene is a server with one open proposal of two commits, and a maintainer's clone.
type scene struct {
	forge.Forge
	t                *testing.T
	options          remote.Options
	bare, maintainer *gittest.Repo
	p                forge.Proposal
}

// newScene serves over HTTP if admit is set. It also makes the test parallel.
func newScene(t *testing.T, admit func(*http.Request) int) *scene {
	t.Parallel()
	clone := gittest.New(t, gittest.Files{"app.txt": "broken\n"})
	s := &scene{t: t, bare: clone.Clone("--bare")}
	s.maintainer = s.bare.Clone()
	s.maintainer.Git("switch", "--quiet", "--create", branch)
	s.maintainer.Commit("Mend", gittest.Files{"app.txt": "mended\n"})
	draft := forge.Draft{Branch: branch, Base: clone.Head(), Head: s.maintainer.Commit("Follow up", gittest.Files{"new.txt": "new\n"})}
	s.maintainer.Git("push", "--quiet", "origin", branch)
	s.maintainer.Git("switch", "--quiet", "main")
	address := s.bare.Dir
	if admit != nil {
		address = s.bare.Serve(admit)
	}
	s.options = options(t, clone, address)
	s.Forge = remote.New(s.options)
	var err error
	s.p, err = s.Propose(t.Context(), draft)
	require.NoError(t, err)
	return s
}

func (s *scene) status() forge.ProposalStatus {
	s.t.Helper()
	status, err := s.Status(s.t.Context(), s.p)
	require.NoError(s.t, err)
	return status
}

func (s *scene) merge() (forge.MergeResult, error) {
	return s.Merge(s.t.Context(), s.p, forge.MergeOptions{Onto: s.bare.Branch("main"), Title: "Mend the app"})
}

func (s *scene) hook(name, script string) {
	s.bare.Write(gittest.Files{"hooks/" + name: "#!/bin/sh\n" + script + "\n"})
	require.NoError(s.t, os.Chmod(s.bare.Path("hooks/"+name), 0o755))
}

func TestAMergeOnTheServerIsRecognisedWithItsBranchAndOurCacheGone(t *testing.T) {
	squash := func(s *scene) {
		s.maintainer.Git("merge", "--squash", branch)
		s.maintainer.Commit("Squashed", nil)
	}
	for name, merge := range map[string]func(*scene){
		"a merge commit": func(s *scene) { s.maintainer.Git("merge", "--no-ff", branch) },
		"squashed":       squash,
		"rebased":        func(s *scene) { s.maintainer.Git("cherry-pick", s.p.Base+".."+branch) },
		"reworked and squashed": func(s *scene) {
			s.maintainer.CommitOn(branch, "Say it better", gittest.Files{"app.txt": "mended well\n"})
			s.maintainer.Git("push", "--quiet", "origin", branch)
			require.NotEqual(s.t, s.p.Head, s.status().Head)
			squash(s)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, nil)
			s.maintainer.Commit("Earlier", gittest.Files{"notes.txt": "notes\n"})
			merge(s)
			merged := s.maintainer.Head()
			s.maintainer.Commit("Later", gittest.Files{"app.txt": "rewritten\n"})
			s.maintainer.Git("push", "--quiet", "origin", "main", ":"+branch)
			require.NoError(t, os.RemoveAll(s.options.MirrorDir))

			status := s.status()
			require.Equal(t, forge.Merged, status.State)
			require.Equal(t, merged, status.MergeCommit)
		})
	}
}

func TestARefusedPushLeavesTheBranchToBeMergedOnTheServer(t *testing.T) {
	s := newScene(t, nil)
	s.hook("pre-receive", `if grep -q refs/heads/main; then printf 'error:\nerror: You are not allowed to push code to protected branches.\n'; exit 1; fi`)
	result, err := s.merge()
	require.NoError(t, err)
	require.Equal(t, forge.Refused, result.Outcome)
	require.Contains(t, result.Reason, "merge the branch "+branch+" on the server")
	require.Contains(t, result.Reason, "(pre-receive hook declined) You are not allowed to push code to protected branches.")
	require.Equal(t, forge.Open, s.status().State)

	s.bare.Git("update-ref", "refs/heads/main", s.p.Head)
	require.Equal(t, forge.Merged, s.status().State)
}

func TestAMergeDoesNotRestoreWhatWasDroppedMeanwhile(t *testing.T) {
	var windBack atomic.Pointer[func()]
	s := newScene(t, func(r *http.Request) int {
		if f := windBack.Load(); f != nil && strings.Contains(r.URL.RawQuery, "receive-pack") {
			(*f)()
		}
		return 0
	})
	s.bare.CommitOn("main", "Leak", gittest.Files{"leak.txt": "x\n"})
	windBack.Store(new(func() { _, _ = s.bare.Try("update-ref", "refs/heads/main", s.p.Base) }))
	result, err := s.merge()
	require.NoError(t, err)
	require.Equal(t, forge.Moved, result.Outcome)
	require.Equal(t, s.p.Base, s.bare.Branch("main"))
}

func TestABranchThatTheServerKeepsIsClosedAllTheSame(t *testing.T) {
	s := newScene(t, nil)
	s.bare.Git("config", "receive.denyDeletes", "true")
	require.NoError(t, s.Close(t.Context(), s.p, ""))
	require.Equal(t, s.p.Head, s.bare.Branch(branch))
	require.Equal(t, forge.Closed, s.status().State)
}

func TestAServerThatCannotBeReadRejectsNothing(t *testing.T) {
	var status, pushStatus atomic.Int32
	s := newScene(t, func(r *http.Request) int {
		if strings.Contains(r.URL.String(), "receive-pack") {
			return int(pushStatus.Load())
		}
		return int(status.Load())
	})
	for code, want := range map[int32]any{http.StatusBadGateway: new(*fault.Wait), http.StatusUnauthorized: new(*fault.Final), http.StatusNotFound: new(*fault.Final)} {
		status.Store(code)
		_, err := s.Status(t.Context(), s.p)
		require.ErrorAs(t, err, want, code)
		require.NotContains(t, err.Error(), password)
	}
	status.Store(0)

	trier := s.Forge.(forge.PushProber)
	require.NoError(t, trier.TryPush(t.Context()))
	pushStatus.Store(http.StatusForbidden)
	require.ErrorContains(t, trier.TryPush(t.Context()), "may read and write")

	s.bare.Git("branch", "--move", "main", "trunk")
	_, err := s.Status(t.Context(), s.p)
	require.ErrorContains(t, err, "set default_branch")
}

func TestAServerThatGivesOnlyWhatABranchPointsAt(t *testing.T) {
	s := newScene(t, func(r *http.Request) int {
		r.Header.Del("Git-Protocol")
		return 0
	})
	s.bare.CommitOn("main", "Later", gittest.Files{"notes.txt": "notes\n"})
	checkout, err := git.OpenCheckout(t.Context(), t.TempDir())
	require.NoError(t, err)
	defer func() { require.NoError(t, checkout.Close()) }()
	require.NoError(t, checkout.Fetch(t.Context(), s.options.Origin, s.p.Base))
	require.ErrorContains(t, checkout.Fetch(t.Context(), s.options.Origin, strings.Repeat("1", 40)), "history is rewritten")
}

func TestABranchThatWasPushedElsewhereIsNoRejection(t *testing.T) {
	s := newScene(t, nil)
	_, err := s.Propose(t.Context(), forge.Draft{Branch: "auto/dev-cycle/c2", Base: s.p.Base, Head: s.p.Head})
	require.ErrorContains(t, err, "fetches from where it pushes to")
}

func TestAProposalLandsOnAnotherBranchOnlyOnceItsOwnIsGone(t *testing.T) {
	s := newScene(t, nil)
	s.bare.Git("branch", "release", "main")
	s.options.Origin.Branch = "release"
	merge := func() forge.Outcome {
		result, err := remote.New(s.options).Merge(t.Context(), s.p, forge.MergeOptions{Onto: s.p.Base})
		require.NoError(t, err)
		return result.Outcome
	}
	require.Equal(t, forge.Blocked, merge())
	require.Equal(t, s.p.Base, s.bare.Branch("release"))

	s.bare.Git("update-ref", "-d", "refs/heads/main")
	require.Equal(t, forge.Landed, merge())
}
