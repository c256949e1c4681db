package githubtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
)

// object is a JSON object in a reply.
type object = map[string]any

// call is a request being served.
type call struct {
	*http.Request
	route  route
	params map[string]string
	body   []byte
	token  string
	user   string
	header http.Header // of the reply
}

// reply is a status and what to send as JSON.
type reply struct {
	status int
	body   any
}

var notFound = failure(http.StatusNotFound, "Not Found")

func ok(body any) reply      { return reply{http.StatusOK, body} }
func created(body any) reply { return reply{http.StatusCreated, body} }

func failure(status int, message string) reply {
	return reply{status, object{"message": message, "documentation_url": "https://docs.github.com/rest"}}
}

func unprocessable(message string) reply { return failure(http.StatusUnprocessableEntity, message) }

// invalid is a 422 with the cause among its details.
func invalid(message string) reply {
	return reply{http.StatusUnprocessableEntity, object{
		"message": "Validation Failed", "documentation_url": "https://docs.github.com/rest",
		"errors": []object{{"code": "custom", "message": message}},
	}}
}

func (c *call) number(param string) int64 {
	n, _ := strconv.ParseInt(c.params[param], 10, 64) // 0 names nothing
	return n
}

func decode[T any](s *Server, c *call) (v T) {
	assert.NoError(s.t, json.Unmarshal(c.body, &v), "the body of %s %s", c.Method, c.URL)
	return v
}

// serve holds the reply back until the hook has run, so that it can be lost.
func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	held := httptest.NewRecorder()
	c := &call{Request: r, body: body, header: held.Header()}
	if c.route, c.params = findRoute(c); c.route.op == "" {
		s.t.Errorf("githubtest does not serve %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusNotImplemented)
		return
	}
	s.identify(c)
	fault, _ := s.take(c.route.op, false)
	status := s.perform(held, c, fault)
	s.record(c, status)
	if status < http.StatusBadRequest {
		if _, lose := s.take(c.route.op, true); lose {
			panic(http.ErrAbortHandler)
		}
	}
	maps.Copy(w.Header(), held.Header())
	w.WriteHeader(held.Code)
	_, _ = w.Write(held.Body.Bytes())
}

func (s *Server) identify(c *call) {
	_, c.token, _ = strings.Cut(c.Header.Get("Authorization"), " ")
	if _, password, ok := c.BasicAuth(); ok {
		c.token = password
	}
	s.locked(func() { c.user = s.tokens[c.token] })
}

// perform returns the status to log. Git and GraphQL send their refusals inside a 200.
func (s *Server) perform(w *httptest.ResponseRecorder, c *call, fault *Fault) int {
	var answer reply
	switch {
	case fault != nil:
		for name, value := range fault.Header {
			c.header.Set(name, value)
		}
		answer = failure(fault.Status, fault.Message)
	case c.user == "" && c.route.op != MintToken:
		c.header.Set("WWW-Authenticate", `Basic realm="GitHub"`)
		answer = failure(http.StatusUnauthorized, "Bad credentials")
	case c.route.handle == nil:
		if changed := s.serveGit(w, c); c.route.write && !changed {
			return max(w.Code, http.StatusConflict)
		}
		return w.Code
	default:
		s.do(func() { answer = s.handle(c) })
		if c.route.path == "" {
			s.send(w, c, asGraphQL(answer))
			return answer.status
		}
		defer s.validate(c, answer)
	}
	s.send(w, c, answer)
	return w.Code
}

func (s *Server) handle(c *call) reply {
	switch {
	case c.params["repo"] != "" && c.params["owner"]+"/"+c.params["repo"] != Repo:
		return notFound
	case c.route.write && !s.mayWrite(c.user):
		return failure(http.StatusForbidden, "Resource not accessible by personal access token")
	}
	return c.route.handle(s, c)
}

func (s *Server) send(w http.ResponseWriter, c *call, answer reply) {
	if answer.body == nil {
		w.WriteHeader(answer.status)
		return
	}
	body := s.encode(answer.body)
	if c.Method == http.MethodGet && answer.status == http.StatusOK {
		tag := s.etag(c, body)
		c.header.Set("ETag", "W/"+tag)
		if strings.TrimPrefix(c.Header.Get("If-None-Match"), "W/") == tag {
			c.header.Del("Link")
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	c.header.Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(answer.status)
	_, _ = w.Write(body)
}

func (s *Server) encode(v any) []byte {
	data, err := json.Marshal(v)
	assert.NoError(s.t, err)
	return data
}

// etag differs from token to token, as it does on github.com.
func (s *Server) etag(c *call, body []byte) string {
	var salt []byte
	s.locked(func() {
		if !s.settings.OpaqueETags {
			salt = fmt.Appendf(nil, "%s:%s:", c.Header.Get("Accept"), c.Header.Get("Authorization"))
		}
	})
	return fmt.Sprintf(`"%x"`, sha256.Sum256(append(salt, body...)))
}

func (s *Server) record(c *call, status int) {
	entry := Request{Op: c.route.op, URL: c.URL.RequestURI(), Write: c.route.write, Status: status}
	if c.route.handle != nil {
		entry.Body = string(bytes.TrimSpace(c.body))
	}
	var hook func(Request)
	s.locked(func() { s.log, hook = append(s.log, entry), s.afterWrite })
	if hook != nil && entry.Write && status < http.StatusBadRequest {
		hook(entry)
	}
}

// page renders the part of a list that was asked for, and links to the next.
func page[T any](s *Server, c *call, all []T, render func(T) object) []object {
	query := c.URL.Query()
	number, _ := strconv.Atoi(query.Get("page"))
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil {
		size = 30
	}
	number, size = max(number, 1), min(size, 100)
	if number*size < len(all) {
		query.Set("page", strconv.Itoa(number+1))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.web, c.URL.Path, query.Encode()))
	}
	return each(all[min((number-1)*size, len(all)):min(number*size, len(all))], render)
}

func each[T any](all []T, render func(T) object) []object {
	objects := []object{}
	for _, one := range all {
		objects = append(objects, render(one))
	}
	return objects
}
