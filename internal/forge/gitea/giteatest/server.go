// Package giteatest runs a real Gitea for tests, which skip unless
// OODA_TEST_GITEA names its program. A server takes seconds to start, so tests
// share one, and each makes its own repository.
package giteatest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"
)

// The accounts. None is an administrator of the server.
const (
	Owner      = "owner"      // of every repository
	Maintainer = "maintainer" // may write
	Bot        = "bot"        // may write; it is ooda's
	Outsider   = "outsider"   // may only read
)

const (
	admin    = "root"
	password = "only-for-tests-1"
	patience = 3 * time.Minute
)

const settings = `RUN_MODE = prod
RUN_USER = %[1]s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[2]s
[server]
PROTOCOL = http+unix
HTTP_ADDR = %[2]s/socket
ROOT_URL = %[3]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[2]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[repository]
ROOT = %[2]s/repositories
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
BATCH_LENGTH = 1
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`

// Server is a Gitea on a Unix socket, behind a proxy on loopback through which tests see the bot's writes.
type Server struct {
	URL string

	dir    string
	tokens sync.Map // login → string
	repos  sync.Map // name → *Repo
	count  atomic.Int64
}

// Start starts a server with the four accounts, and stops it when the test and its subtests have ended.
func Start(t *testing.T) *Server {
	t.Helper()
	program := os.Getenv("OODA_TEST_GITEA")
	if program == "" {
		t.Skip("set OODA_TEST_GITEA to the path of a gitea program to run this test")
	}
	dir, err := os.MkdirTemp("", "gitea") // the path of t.TempDir is too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &Server{dir: dir}
	proxy := httptest.NewServer(s.observe(s.proxy()))
	t.Cleanup(proxy.Close)
	s.URL = proxy.URL

	me, err := user.Current()
	require.NoError(t, err)
	ini := filepath.Join(dir, "app.ini")
	require.NoError(t, os.WriteFile(ini, fmt.Appendf(nil, settings, me.Username, dir, s.URL), 0o600))
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--work-path", dir, "--config", ini}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=" + me.Username}
		return cmd
	}
	s.serve(t, gitea("web"))
	out, err := gitea("admin", "user", "create", "--admin", "--username", admin, "--password", password, "--email", "root@example.test",
		"--must-change-password=false", "--access-token", "--access-token-scopes", "all").CombinedOutput()
	require.NoError(t, err, "%s", out)
	s.tokens.Store(admin, string(regexp.MustCompile(`[0-9a-f]{40}`).Find(out)))
	for _, login := range []string{Owner, Maintainer, Outsider} {
		s.AddUser(t, login, sdk.AccessTokenScopeAll)
	}
	// The scopes that docs/forges.md asks for, and no more.
	s.AddUser(t, Bot, "write:repository", "write:issue", "read:organization", "read:user")
	return s
}

func (s *Server) proxy() http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: r.In.Host}) },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(s.dir, "socket"))
		}},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
}

func (s *Server) serve(t *testing.T, web *exec.Cmd) {
	log, err := os.Create(filepath.Join(s.dir, "web.log"))
	require.NoError(t, err)
	web.Stdout, web.Stderr = log, log
	require.NoError(t, web.Start())
	t.Cleanup(func() {
		_, _, _ = web.Process.Kill(), web.Wait(), log.Close()
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("Gitea's log:\n%s", said)
		}
	})
	require.Eventually(t, func() bool {
		resp, err := http.Get(s.URL + "/api/healthz")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	}, patience, 50*time.Millisecond, "Gitea does not start")
}

// AddUser makes an account with a token.
func (s *Server) AddUser(t *testing.T, login string, scopes ...sdk.AccessTokenScope) {
	t.Helper()
	_, _, err := s.As(admin).AdminCreateUser(sdk.CreateUserOption{
		Username: login, Email: login + "@example.test", Password: password, MustChangePassword: new(false),
	})
	require.NoError(t, err)
	s.tokens.Store(login, s.NewToken(t, login, scopes...))
}

// NewToken gives an account one more token.
func (s *Server) NewToken(t *testing.T, login string, scopes ...sdk.AccessTokenScope) string {
	t.Helper()
	token, _, err := s.client(sdk.SetBasicAuth(login, password)).CreateAccessToken(sdk.CreateAccessTokenOption{
		Name: fmt.Sprint("test-", s.count.Add(1)), Scopes: scopes,
	})
	require.NoError(t, err)
	return token.Token
}

// Token returns an account's first token.
func (s *Server) Token(login string) string {
	token, _ := s.tokens.Load(login)
	return token.(string)
}

// As returns a client that acts as an account.
func (s *Server) As(login string) *sdk.Client { return s.client(sdk.SetToken(s.Token(login))) }

func (s *Server) client(auth sdk.ClientOption) *sdk.Client {
	client, _ := sdk.NewClient(s.URL, auth, sdk.SetGiteaVersion("")) // which asks nothing, and so cannot fail
	return client
}
