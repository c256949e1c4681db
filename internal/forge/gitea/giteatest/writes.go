package giteatest

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
)

// Write is a kind of request by which the bot changes a repository.
type Write string

// The kinds of write. Any other goes by its method and path.
const (
	Push          Write = "push"
	CreatePull    Write = "create a pull request"
	EditPull      Write = "edit a pull request"
	RequestReview Write = "request a review"
	CreateComment Write = "create a comment"
	EditComment   Write = "edit a comment"
	Merge         Write = "merge"
	DeleteBranch  Write = "delete a branch"
)

var (
	repoPath = regexp.MustCompile(`^(?:/api/v1/repos)?/[^/]+/([^/.]+)(?:\.git)?(/.*)$`)
	writes   = map[Write]*regexp.Regexp{
		Push:          regexp.MustCompile(`^POST /git-receive-pack$`),
		CreatePull:    regexp.MustCompile(`^POST /pulls$`),
		EditPull:      regexp.MustCompile(`^PATCH /pulls/\d+$`),
		RequestReview: regexp.MustCompile(`^POST /pulls/\d+/requested_reviewers$`),
		CreateComment: regexp.MustCompile(`^POST /issues/\d+/comments$`),
		EditComment:   regexp.MustCompile(`^PATCH /issues/comments/\d+$`),
		Merge:         regexp.MustCompile(`^POST /pulls/\d+/merge$`),
		DeleteBranch:  regexp.MustCompile(`^DELETE /branches/`),
	}
)

// Writes lists the bot's writes that Gitea has accepted, oldest first.
func (r *Repo) Writes() []Write {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.writes)
}

// AfterWrite has f called when Gitea has accepted a write of the bot's, before the bot is
// answered. If f returns false, the connection is cut instead.
func (r *Repo) AfterWrite(f func(Write) (answer bool)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.afterWrite = f
}

func (r *Repo) record(w Write) (answer bool) {
	r.mu.Lock()
	r.writes = append(r.writes, w)
	after := r.afterWrite
	r.mu.Unlock()
	return after == nil || after(w)
}

func (s *Server) observe(gitea http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		repo, write := s.writeOf(req)
		if repo == nil {
			gitea.ServeHTTP(w, req)
			return
		}
		reply := httptest.NewRecorder()
		gitea.ServeHTTP(reply, req.WithContext(context.WithoutCancel(req.Context())))
		// curl sends a push again if its connection is cut, and git's refusal of that is a 200.
		accepted := reply.Code < http.StatusBadRequest && (write != Push || strings.Contains(reply.Body.String(), "ok refs/"))
		if accepted && !repo.record(write) {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
}

// writeOf returns a nil repository unless the request is a write of the bot's.
func (s *Server) writeOf(req *http.Request) (*Repo, Write) {
	path := repoPath.FindStringSubmatch(req.URL.Path)
	if path == nil || req.Method == http.MethodGet || path[2] == "/git-upload-pack" {
		return nil, ""
	}
	repo, known := s.repos.Load(path[1])
	if _, token, _ := req.BasicAuth(); !known || token != s.Token(Bot) && req.Header.Get("Authorization") != "Bearer "+s.Token(Bot) {
		return nil, ""
	}
	request := req.Method + " " + path[2]
	for kind, pattern := range writes {
		if pattern.MatchString(request) {
			return repo.(*Repo), kind
		}
	}
	return repo.(*Repo), Write(request)
}
