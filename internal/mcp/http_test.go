package mcp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
)

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestLoopbackHTTP(t *testing.T) {
	server, release := testServer(), make(chan struct{})
	defer close(release)
	sdk.AddTool(server, &sdk.Tool{Name: "wait"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		<-release
		return nil, nil, nil
	})
	s := servers{"s": {URL: listen(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))}}
	p := newPool(t)
	assert.JSONEq(t, `{"a":1}`, call(t, p, s, "echo"))

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, cancel)
	_, err := p.Call(ctx, s, os.Getenv, llm.Call{Name: "mcp__s__wait"})
	require.ErrorIs(t, err, context.Canceled)
	assert.JSONEq(t, `{"a":1}`, call(t, p, s, "echo"))
}

func TestARedirectToAnotherServerIsNotFollowed(t *testing.T) {
	other := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	s := servers{"s": {URL: listen(t, http.RedirectHandler(other, http.StatusTemporaryRedirect))}}
	_, err := newPool(t).Tools(t.Context(), s, os.Getenv)
	require.ErrorAs(t, err, new(*fault.Wait))
	assert.ErrorContains(t, err, "refusing a redirect")
}

// These addresses are only judged; nothing dials them.
func TestOnlyLoopbackIsAccepted(t *testing.T) {
	for url, want := range map[string]bool{
		"http://localhost:1/mcp": true, "http://127.0.0.1:1": true, "https://[::1]:1": true,
		"http://example.test": false, "http://localhost.example.test": false, "http://localhost@example.test": false,
		"http://0.0.0.0:1": false, "ftp://localhost": false, "localhost:1": false,
	} {
		_, err := resolve("s", servers{"s": {URL: url}}["s"], os.Getenv)
		assert.Equal(t, want, err == nil, url)
	}
	assert.NoError(t, loopbackOnly("tcp", "127.0.0.1:1", nil))
	assert.Error(t, loopbackOnly("tcp", "192.0.2.1:1", nil))
}
