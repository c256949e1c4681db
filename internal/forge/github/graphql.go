package github

import (
	"context"
	"net/http"
	"strings"
)

// What REST cannot do or does not tell.
const (
	markReady = `mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
	enableAutoMerge = `mutation($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod!, $title: String, $message: String) {
  enablePullRequestAutoMerge(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method,
    commitHeadline: $title, commitBody: $message}) { clientMutationId } }`
	disableAutoMerge = `mutation($id: ID!) {
  disablePullRequestAutoMerge(input: {pullRequestId: $id}) { clientMutationId } }`
	enqueue = `mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }`
	dequeue = `mutation($id: ID!) {
  dequeuePullRequest(input: {id: $id}) { clientMutationId } }`
	queryLastEdit = `query($id: ID!) {
  node(id: $id) { ... on Issue { lastEditedAt editor { login type: __typename } } } }`
	queryProtection = `query($id: ID!, $ref: String!) {
  node(id: $id) { ... on Repository { ref(qualifiedName: $ref) {
    refUpdateRule { requiredApprovingReviewCount requiresCodeOwnerReviews requiresLinearHistory requiresSignatures } } } } }`
)

// variables are those of all the operations above.
type variables struct {
	ID      string `json:"id"`
	Ref     string `json:"ref,omitempty"`
	Head    string `json:"head,omitempty"`
	Method  string `json:"method,omitempty"`
	Title   string `json:"title,omitempty"`
	Message string `json:"message,omitempty"`
}

// graphError is a failure that GraphQL reports inside a 200.
type graphError struct {
	Type    string `json:"type"`
	Message string `json:"message"`

	response *http.Response
}

func (e *graphError) Error() string { return e.Message }

// status is what REST would have answered.
func (e *graphError) status() int {
	switch {
	case strings.HasPrefix(e.Type, "RATE_LIMIT"):
		return http.StatusTooManyRequests
	case e.Type == "FORBIDDEN", e.Type == "INSUFFICIENT_SCOPES":
		return http.StatusForbidden
	case e.Type == "NOT_FOUND":
		return http.StatusNotFound
	case e.Type == "INTERNAL", e.Type == "SERVICE_UNAVAILABLE", strings.HasPrefix(e.Message, "Something went wrong"):
		return http.StatusInternalServerError
	}
	return http.StatusUnprocessableEntity
}

// graph runs an operation, and returns what a query found under "node".
func graph[T any](ctx context.Context, c *Client, operation string, v variables) (T, error) {
	path := "graphql"
	if strings.HasSuffix(c.base.Path, enterprisePath) {
		path = "../graphql"
	}
	request := struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{operation, v}
	var reply struct {
		Data   struct{ Node T }
		Errors []*graphError
	}
	resp, err := c.call(ctx, http.MethodPost, path, request, &reply)
	if err == nil && len(reply.Errors) > 0 && reply.Errors[0] != nil {
		reply.Errors[0].response = resp.Response
		err = reply.Errors[0]
	}
	return reply.Data.Node, err
}

func (c *Client) mutate(ctx context.Context, mutation string, v variables) error {
	_, err := graph[struct{}](ctx, c, mutation, v)
	return err
}
