package month_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/store"
)

// tick is how often the people of a story look up.
const tick = 10 * time.Minute

// world is a project and all around it: its people, forge, model, chat and service.
type world struct {
	*clock
	repo   *e2etest.Project
	hub    *githubtest.Server // nil on the local forge
	model  *llmtest.Server
	suite  *slowSuite
	cuts   shortcuts
	cart   string // the file that people break
	habits []func()
	scene  string // the name of the one that is playing

	offline, serviceDown, clumsy atomic.Bool

	digests  atomic.Int32 // which come by the calendar, and are not among the messages
	commits  int
	reds     []red
	releases int // that broke the tests, with no commit
	mu       sync.Mutex
	messages []message
}

type message struct {
	at          time.Time
	title, text string
}

// red is a commit that broke the tests, from the time at which it could be seen.
type red struct {
	commit string
	since  time.Time
	scene  string
}

// newWorld makes a repository with the config that `ooda init --unattended`
// writes, to which a maintainer has added a model, a webhook and level 3.
func newWorld(t *testing.T, files gittest.Files, cart, command string, perRun time.Duration) *world {
	w := &world{clock: newClock(t), repo: e2etest.New(t, files), cart: cart}
	w.suite = &slowSuite{folder: store.HomeOf(w.repo.Dir), perRun: perRun}
	w.model = llmtest.Func(t, w.think)
	_, err := store.CreateConfig(w.repo.Dir, config.Initial{Name: name, TestCommand: command, Unattended: true})
	require.NoError(t, err)
	require.NoError(t, store.CreateSettings(w.repo.Dir, nil))
	w.repo.Write(gittest.Files{".git/info/exclude": "/config.json\n/.agent\n/agent\n"})
	w.repo.Set("llm", w.model.Config(), "progressive_complexity.current_level", "3",
		"notifications.webhook.url", w.secret("WEBHOOK", w.serveChat()))
	return w
}

// secret puts a value in the environment, and returns the JSON that refers to it.
func (w *world) secret(kind, value string) string {
	variable := strings.ToUpper(kind + "_" + w.t.Name())
	require.NoError(w.t, os.Setenv(variable, value)) // t.Setenv is not for parallel tests
	return strconv.Quote("$" + variable)
}

// serve serves a handler that an outage cuts off.
func (w *world) serve(handler http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if w.offline.Load() {
			panic(http.ErrAbortHandler) // which drops the connection
		}
		handler.ServeHTTP(reply, request)
	}))
	w.t.Cleanup(server.Close)
	return server.URL
}

// serveChat serves the webhook, whose gateway answers in an outage: a hang-up would leave a message's fate unknown.
func (w *world) serveChat() string {
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if w.offline.Load() {
			reply.WriteHeader(http.StatusBadGateway)
		} else {
			w.receive(request)
		}
	}))
	w.t.Cleanup(server.Close)
	return server.URL
}

// onGitHub moves the repository to the stand-in, with CI and required reviews.
func (w *world) onGitHub() {
	w.hub = githubtest.New(w.t, w.repo.Dir)
	w.hub.Configure(githubtest.Settings{RequiredChecks: []string{"test"}, RequiredReview: true})
	w.hub.OnPush(func(c githubtest.Commit) []githubtest.Job {
		if strings.Contains(c.File(w.cart), "$1 + $2") {
			return []githubtest.Job{{Name: "test", Result: githubtest.Success}}
		}
		return []githubtest.Job{{Name: "test", Result: githubtest.Failure, Log: "not ok 1 - adds"}}
	})
	behind, err := url.Parse(w.hub.URL)
	require.NoError(w.t, err)
	front := w.serve(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: behind.Scheme, Host: behind.Host}))
	w.repo.Set("forge", fmt.Sprintf(`{"kind": "github", "repo": %q, "base_url": %q, "token": %s}`,
		githubtest.Repo, front+behind.Path, w.secret("TOKEN", w.hub.Token)))
}

func (w *world) withEndpoint() {
	service := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		if w.serviceDown.Load() {
			reply.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	w.t.Cleanup(service.Close)
	w.repo.Set("health_endpoints", fmt.Sprintf("[%q]", service.URL))
}

func (w *world) receive(request *http.Request) {
	var payload struct{ Text string }
	_ = json.NewDecoder(request.Body).Decode(&payload) // an empty message fails the story
	title, _, _ := strings.Cut(strings.TrimPrefix(payload.Text, "["+name+"] "), "\n")
	w.mu.Lock()
	defer w.mu.Unlock()
	if title == "Digest" {
		w.digests.Add(1)
	} else {
		w.messages = append(w.messages, message{w.now(), title, payload.Text})
	}
}

func (w *world) heard() []message {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.messages)
}

var topic = regexp.MustCompile(`Document topic (\d+)`)

// think is the model. It mends the cart, at the second try when clumsy, and writes the pages that issues ask for.
func (w *world) think(request llmtest.Request) llmtest.Reply {
	if w.offline.Load() {
		return llmtest.Status(http.StatusServiceUnavailable, "")
	}
	var script []llmtest.Reply
	if page := topic.FindStringSubmatch(request.Task()); page != nil {
		script = append(script, e2etest.WriteFile("topics/"+page[1]+".md", page[0]+"\n"))
	} else if strings.Contains(request.Task(), "Fix the ") {
		if w.clumsy.Load() {
			script = append(script, e2etest.WriteFile(w.cart, "total() { echo $(($1 - $2 + 0)); }\n"), llmtest.Say("Try this."))
		}
		script = append(script, e2etest.WriteFile(w.cart, e2etest.Sound))
	}
	if request.Turn > len(script) {
		return llmtest.Say("That is all that I can do.")
	}
	return script[request.Turn-1]
}

// push is a person's commit to the default branch.
func (w *world) push(subject string, files gittest.Files) string {
	w.commits++
	clear(w.cuts.recent)
	if w.hub != nil {
		return w.hub.Commit(w.hub.DefaultBranch, subject, files)
	}
	return w.repo.Commit(subject, files)
}

func (w *world) pushNotes() {
	w.push("Write up the day", gittest.Files{"NOTES.md": strconv.Itoa(w.commits) + "\n"})
}

func (w *world) cartIsSound() bool {
	if w.hub != nil {
		return strings.Contains(w.hub.File(w.hub.DefaultBranch, w.cart), "$1 + $2")
	}
	return strings.Contains(w.repo.Read(w.cart), "$1 + $2")
}

// every gives the project's people a habit.
func (w *world) every(period time.Duration, habit func()) {
	next := opening.Add(period)
	w.habits = append(w.habits, func() {
		if !w.now().Before(next) {
			next = next.Add(period)
			habit()
		}
	})
}

// pass lets time go by.
func (w *world) pass(span time.Duration) {
	for end := w.now().Add(span); w.now().Before(end); {
		w.advance(tick)
		for _, habit := range w.habits {
			habit()
		}
	}
}

// until lets time go by until something is so, which must be within a day.
func (w *world) until(what string, holds func(*state.State) bool) *state.State {
	w.t.Helper()
	for end := w.now().Add(day); ; w.pass(tick) {
		s := w.state()
		if holds(s) {
			return s
		}
		if !w.now().Before(end) {
			s.Log = s.Log[max(len(s.Log)-2, 0):]
			dump, _ := json.Marshal(s)
			require.FailNow(w.t, "a day has gone by, waiting until "+what, "%s", dump)
		}
	}
}
