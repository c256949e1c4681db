package gittest

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"

	"github.com/stretchr/testify/require"
)

// Serve serves a bare repository with git http-backend until the test ends, and returns its address.
// admit sees each request first. It returns the status that turns the request away, or 0.
func (r *Repo) Serve(admit func(*http.Request) int) string {
	r.t.Helper()
	program, err := exec.LookPath("git")
	require.NoError(r.t, err)
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Dir: r.Dir, Root: "/team/shop.git", Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: []string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=pat", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // CGI takes no chunked request
		if status := admit(request); status != 0 {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(status)
			return
		}
		request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, request)
	}))
	r.t.Cleanup(server.Close)
	return server.URL + backend.Root
}

// Password admits the requests of one user.
func Password(user, password string) func(*http.Request) int {
	return func(r *http.Request) int {
		if name, word, _ := r.BasicAuth(); name != user || word != password {
			return http.StatusUnauthorized
		}
		return 0
	}
}
