package githubtest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"
)

const descriptionVariable = "OODA_GITHUB_OPENAPI"

// description is nil when the variable is not set.
var description = sync.OnceValues(func() (*openapi3.T, error) {
	path := os.Getenv(descriptionVariable)
	if path == "" {
		return nil, nil
	}
	return openapi3.NewLoader().LoadFromFile(path)
})

func loadDescription(t testing.TB) {
	t.Helper()
	_, err := description()
	require.NoError(t, err, "%s must name api.github.com.json", descriptionVariable)
}

// validate fails the test if a request or its reply is not as GitHub describes it.
func (s *Server) validate(c *call, answer reply) {
	doc, _ := description() // New has reported the error
	if doc == nil {
		return
	}
	if err := s.conforms(doc, c, answer); err != nil {
		s.t.Errorf("%s %s does not match GitHub's description: %.600s", c.Method, c.URL, err)
	}
}

func (s *Server) conforms(doc *openapi3.T, c *call, answer reply) error {
	item := doc.Paths.Value(c.route.path)
	if item == nil || item.GetOperation(c.Method) == nil {
		return errors.New("no such operation")
	}
	operation := item.GetOperation(c.Method)
	for name := range c.URL.Query() {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return errors.New("unknown parameter " + name)
		}
	}
	ctx := context.Background()
	request := &openapi3filter.RequestValidationInput{
		Request: c.Clone(ctx), PathParams: c.params,
		Route: &routers.Route{Spec: doc, Path: c.route.path, PathItem: item, Method: c.Method, Operation: operation},
		Options: &openapi3filter.Options{
			SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc,
			// The description leaves out many of the errors that GitHub gives.
			IncludeResponseStatus: answer.status < http.StatusBadRequest,
		},
	}
	request.Request.Body = io.NopCloser(bytes.NewReader(c.body))
	if err := openapi3filter.ValidateRequest(ctx, request); err != nil {
		return err
	}
	header := c.header.Clone()
	header.Set("Content-Type", "application/json")
	response := &openapi3filter.ResponseValidationInput{RequestValidationInput: request, Status: answer.status, Header: header, Options: request.Options}
	return openapi3filter.ValidateResponse(ctx, response.SetBodyBytes(s.encode(answer.body)))
}
