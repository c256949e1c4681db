// Package githubtest is a stateful stand-in for GitHub on loopback. It serves
// one repository: real git over HTTP, and the REST and GraphQL calls that ooda
// makes. Its Go methods are what people and CI do there; they are safe for
// concurrent use, also from the functions given to OnPush, OnDeploy and AfterWrite.
//
// When OODA_GITHUB_OPENAPI names GitHub's OpenAPI description, every REST request
// and reply is checked against it, and a mismatch fails the test.
package githubtest

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/ooda/ooda/internal/forge/github"
)

// The repository, and the accounts that every server starts with.
const (
	Repo = owner + "/shop"

	Agent      = "ooda-agent" // may write, and owns Server.Token
	Maintainer = "maya"       // an admin
	Outsider   = "oscar"      // may only read, like any login that was not added
	AppBot     = "ooda[bot]"  // the account of Server.App

	owner   = "acme"
	apiPath = "/api/v3"
)

// Permission is a user's role in the repository.
type Permission string

// The roles.
const (
	Read   Permission = "read"
	Triage Permission = "triage"
	Write  Permission = "write"
	Admin  Permission = "admin"
)

// Settings is how the repository is set up. The zero value is an unprotected
// repository on a current GitHub.
type Settings struct {
	RequiredChecks []string
	RequiredReview bool
	UpToDate       bool // a branch must hold the base's head
	MergeQueue     bool
	SignedCommits  bool // only told of, and not enforced
	RequiredTeam   bool // a ruleset demands Maintainer's team's review, and no number of approvals
	Locked         bool // the branch is read-only
	NoForcePush    bool // which protects the branch, and demands nothing of a change
	Classic        bool // the above are branch protection, not a ruleset

	MergeMethods []string // of squash, merge and rebase; empty allows all
	NoAutoMerge  bool
	NoDrafts     bool

	NoRunDetails     bool // return_run_details is refused, as by an older server
	HideRuns         bool // deploy runs are not listed, as just after a dispatch
	StalePulls       bool // pull requests do not learn of pushes, as just after one
	IgnoreHeadFilter bool // the list of pull requests is not narrowed by branch
	NoChecksAPI      bool // check runs answer 403, as to a fine-grained token
	OpaqueETags      bool // ETags depend on the body alone
	NoActionsAPI     bool // workflow runs answer 403, as without that permission
	Undecided        bool // mergeable_state is "unknown", as while GitHub works it out

	TokenLife time.Duration // of an App's token; an hour if zero
}

func (s Settings) protected() bool { return s.barsPush() || s.NoForcePush }

func (s Settings) barsPush() bool { return s.needsPull() || s.SignedCommits || s.Locked }

func (s Settings) needsPull() bool {
	return len(s.RequiredChecks) > 0 || s.RequiredReview || s.RequiredTeam || s.UpToDate || s.MergeQueue
}

// Server is one repository on a stand-in for GitHub.
type Server struct {
	URL           string // for forge.base_url
	CloneURL      string
	Token         string // Agent's
	Dir           string // the bare repository; changes made there count as pushes
	DefaultBranch string

	t       testing.TB
	web     string
	storage string // another host, which serves logs

	mu       sync.Mutex
	settings Settings
	users    map[string]Permission
	tokens   map[string]string // to logins
	heads    map[string]string // branches, as last seen
	untested []Commit
	items    []*item // issues and pull requests; the number is the index plus one
	runs     []*run
	started  []Deploy
	statuses map[string][]Job
	lastID   int64
	lastTime time.Time

	onPush     func(Commit) []Job
	onDeploy   func(Deploy) string
	afterWrite func(Request)
	faults     []injected
	log        []Request
}

// New serves a copy of the branches of the git repository in sourceDir, until the
// test ends. The default branch is the one that is checked out there, or else main.
func New(t testing.TB, sourceDir string) *Server {
	t.Helper()
	s := &Server{
		t: t, Dir: t.TempDir(),
		users:  map[string]Permission{Agent: Write, Maintainer: Admin, AppBot: Write},
		tokens: map[string]string{}, statuses: map[string][]Job{},
	}
	s.importRepository(sourceDir)
	loadDescription(t)
	web, storage := httptest.NewServer(http.HandlerFunc(s.serve)), httptest.NewServer(http.HandlerFunc(s.serveLog))
	t.Cleanup(web.Close)
	t.Cleanup(storage.Close)
	s.web, s.storage = web.URL, storage.URL
	s.URL, s.CloneURL = web.URL+apiPath, web.URL+"/"+Repo+".git"
	s.Token = s.TokenOf(Agent)
	return s
}

// Options points a forge at the server as Agent, with a new cache folder.
func (s *Server) Options() github.Options {
	return github.Options{Repo: Repo, BaseURL: s.URL, Token: s.Token, CacheDir: s.t.TempDir()}
}

// Configure replaces the repository's settings.
func (s *Server) Configure(settings Settings) { s.do(func() { s.settings = settings }) }

// AddUser gives a login a role. A login that ends in [bot] is a bot's.
func (s *Server) AddUser(login string, p Permission) { s.do(func() { s.users[login] = p }) }

// TokenOf makes a token that acts as a user.
func (s *Server) TokenOf(login string) (token string) {
	s.do(func() { token = s.newToken("ghp_", login) })
	return token
}

func (s *Server) newToken(prefix, login string) string {
	token := prefix + (rand.Text() + rand.Text())[:36]
	s.tokens[token] = login
	return token
}

func (s *Server) mayWrite(login string) bool {
	return s.users[login] == Write || s.users[login] == Admin
}

// do runs f on up-to-date state, and then whatever GitHub would do next by itself.
func (s *Server) do(f func()) {
	s.locked(func() {
		s.noticePushes()
		f()
		s.autoMerge()
		s.noticePushes()
	})
	s.runCI()
	s.runDeploy()
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) nextID() int64 {
	s.lastID++
	return 1000 + s.lastID
}

// now never gives the same time twice, so that the order of events shows.
func (s *Server) now() time.Time {
	now := time.Now().UTC().Truncate(time.Microsecond)
	if !now.After(s.lastTime) {
		now = s.lastTime.Add(time.Microsecond)
	}
	s.lastTime = now
	return now
}
