package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/testenv"
)

// client keeps cookies, as a browser does.
type client struct {
	http.Client
	t *testing.T
}

func newClient(t *testing.T) *client {
	jar, _ := cookiejar.New(nil)
	return &client{http.Client{Jar: jar}, t}
}

func (c *client) read(response *http.Response, err error) (code int, body string) {
	if !assert.NoError(c.t, err) {
		return 0, ""
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// field returns the value of a page's hidden field.
func (c *client) field(page, name string) string {
	_, body := c.read(c.Get(page))
	match := regexp.MustCompile(`name="` + name + `" value="(\w+)"`).FindStringSubmatch(body)
	require.NotNil(c.t, match, body)
	return match[1]
}

// doubleClick sends a form twice at once, and returns both codes.
func (c *client) doubleClick(page string, form url.Values) []int {
	codes := make([]int, 2)
	var clicks sync.WaitGroup
	for i := range codes {
		clicks.Go(func() { codes[i], _ = c.read(c.PostForm(page, form)) })
	}
	clicks.Wait()
	return codes
}

func TestAnAnswerCountsOnceAndOnlyForWhatWasShown(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	s, c := newScene(t), newClient(t)
	fix, base := s.asking(0, 0), s.Status().Console.URL
	c.read(c.Get(s.link("on-call")))
	page := base + "/p/shop/change/" + fix.ID
	first := c.field(page, "question")

	assert.Contains(t, c.doubleClick(page, url.Values{"question": {first}, "answer": {"revise"}, "text": {feedback}}), http.StatusOK)
	revised := s.asking(0, 1)
	require.NotEqual(t, fix.Pushed.Head, revised.Pushed.Head)
	for _, answer := range []string{"approve", "reject", "revise"} {
		code, body := c.read(c.PostForm(page, url.Values{"question": {first}, "answer": {answer}, "text": {"My words"}}))
		assert.Equal(t, http.StatusConflict, code, "%s of a stale head", answer)
		assert.Regexp(t, "(?s)has moved on.*My words", body)
	}
	for _, id := range []string{fix.ID, fix.Action.ID, revised.Approval.ID} {
		code, _ := c.read(c.PostForm(base+"/p/shop/action/"+id, url.Values{"answer": {"approve"}}))
		assert.Equal(t, http.StatusConflict, code, "the queue's form answers no change")
	}

	c.read(c.PostForm(base+"/p/shop/halt", nil))
	seen := c.field(page, "halt")
	s.Ooda("resume")
	s.Ooda("halt", "a graver reason")
	code, _ := c.read(c.PostForm(base+"/p/shop/resume", url.Values{"halt": {seen}}))
	assert.Equal(t, http.StatusConflict, code)
	assert.Equal(t, "a graver reason", s.Status().HaltReason)
	s.Ooda("resume")

	s.Await("the change asks again", func(now *state.State) bool { return !now.Halt.On() && now.Changes[0].Asking() && now.Changes[0].Idle() })
	assert.Contains(t, c.doubleClick(page, url.Values{"question": {c.field(page, "question")}, "answer": {"approve"}}), http.StatusOK)
	assert.Equal(t, state.Merged, s.ended(0).Outcome)
	var answers []string
	for _, answer := range s.Home().Answers(fix.ID) {
		answers = append(answers, answer.Verb()+" by "+answer.By)
	}
	assert.Equal(t, []string{"sent back by on-call", "approved by on-call"}, answers)
}

func TestMessagesAndLogsLinkToPagesAndSignNobodyIn(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	var mu sync.Mutex
	var messages strings.Builder
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.Copy(&messages, r.Body)
	}))
	t.Cleanup(hook.Close)
	sent := func() string {
		mu.Lock()
		defer mu.Unlock()
		return messages.String()
	}
	const public = "https://ooda.example.com"
	s := newShop(t)
	s.Env = append(s.Env, "HOOK="+hook.URL)
	s.Set("notifications.webhook.url", `"$HOOK"`, "console.public_url", fmt.Sprintf("%q", public))
	assert.Contains(t, s.Try("console").Stderr, "no console is running")
	up := s.Up()
	link := s.link("on-call")
	token, signsIn := strings.CutPrefix(link, public+"/signin?token=")
	require.True(t, signsIn, link)
	assert.Equal(t, link, s.link("on-call"))
	assert.Contains(t, s.Ooda("console", "--list"), "on-call")

	fix, status, c := s.asking(0, 0), s.Status(), newClient(t)
	c.read(c.Get(status.Console.URL + "/signin?token=" + token))
	for _, page := range []string{status.Incident.Page(), "change/" + fix.ID} {
		e2etest.Eventually(t, "a message links to "+page, func() bool { return strings.Contains(sent(), public+"/p/shop/"+page) })
		code, _ := c.read(c.Get(status.Console.URL + "/p/shop/" + page))
		assert.Equal(t, http.StatusOK, code)
	}
	told := s.Ooda("status") + s.Ooda("status", "--json") + s.Ooda("console", "--list") + up.Stop().All() + sent()
	assert.Contains(t, told, "Console: "+status.Console.URL)
	assert.NotContains(t, told, token)
	assert.NotContains(t, told, "token=")
	assert.Nil(t, s.Status().Console)

	s.Ooda("console", "--revoke", "on-call") // with nothing running
	assert.Equal(t, 1, s.Try("console", "--revoke", "on-call").Code)
}
