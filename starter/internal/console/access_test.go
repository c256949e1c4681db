package console

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var forms = []string{"/halt", "/resume", "/p/shop/halt", "/p/shop/resume", "/p/shop/task", "/p/shop/change/" + openChange, "/p/shop/action/a1"}

func TestWithoutSigningInNothingIsShownOrDone(t *testing.T) {
	p := busy(t, "private", plainPatch)
	require.NoError(t, p.HaltFile().Remove())
	r := serve(t, true, p.Ref())
	refused := func(why string) {
		for _, path := range append([]string{"/live.js", pages[2] + "/diff", "/p/other/", "/signin", "/signin?token=wrong"}, pages...) {
			response, body := r.send(path, nil)
			assert.Equal(t, http.StatusUnauthorized, response.StatusCode, "%s: %s", why, path)
			assert.NotRegexp(t, "private|q.sql", body, why)
		}
		for _, path := range forms {
			response, _ := r.send(path, url.Values{})
			assert.Equal(t, http.StatusUnauthorized, response.StatusCode, "%s: %s", why, path)
		}
		assert.False(t, p.HaltFile().Read().Halted, why)
	}
	refused("before any link is made")
	r.signInAs("leaver").send("/signout", url.Values{})
	refused("signed out")

	r.signInAs("leaver")
	_, err := r.Info.Dir.Revoke("leaver")
	require.NoError(t, err)
	_, err = r.Info.Dir.Link("leaver")
	require.NoError(t, err)
	refused("revoked, though the name has a new link")
}

func TestAnotherOriginOrHostDoesNothing(t *testing.T) {
	p := newProject(t, "shop")
	r := serve(t, false, p.Ref()).signInAs("tester")
	for _, headers := range [][]string{
		{"Origin", "http://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "other.example", "Origin", "http://other.example"}, {"Host", "127.0.0.1.other.example"},
	} {
		for _, path := range forms {
			response, _ := r.send(path, url.Values{}, headers...)
			assert.Equal(t, http.StatusForbidden, response.StatusCode, "%s %v", path, headers)
		}
	}
	assert.False(t, p.HaltFile().Read().Halted)

	response, _ := r.send("/p/shop/halt", url.Values{"back": {"//other.example/"}}, "Origin", r.Info.URL)
	assert.Equal(t, r.Info.URL+"/", response.Request.URL.String())
	assert.Contains(t, response.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	assert.Equal(t, "halted in the console by tester", p.HaltFile().Read().Reason, "which needs no Temporal")
}

func TestAPastedLinkLeadsToThePageThatWasWanted(t *testing.T) {
	r := serve(t, false, newProject(t, "shop").Ref())
	link, err := r.Info.Dir.Link("tester")
	require.NoError(t, err)
	_, page := r.send("/p/shop/flaky", nil)
	assert.Contains(t, page, `name="next" value="/p/shop/flaky"`)

	r.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, _ := r.send("/signin", url.Values{"token": {" " + SignInURL(r.Info.URL, link) + "\n"}, "next": {"/p/shop/flaky"}}, "Host", "ooda.example.com")
	assert.Equal(t, "/p/shop/flaky", response.Header.Get("Location"))
	cookie := response.Cookies()[0]
	assert.True(t, cookie.Secure && cookie.HttpOnly)
	assert.NotContains(t, cookie.Value, link.Token)
}
