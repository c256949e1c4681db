package github

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	gh "github.com/google/go-github/v60/github"
	"github.com/stretchr/testify/require"
)

// schema is as much of OpenAPI as says what JSON a field may hold.
type schema struct {
	Ref                 string `json:"$ref"`
	Type                string
	Properties          map[string]*schema
	Items               *schema
	OneOf, AnyOf, AllOf []*schema
}

// misfits collects the fields that GitHub describes as something that their Go type cannot take.
type misfits struct {
	schemas map[string]*schema
	seen    map[string]bool
	found   map[string]bool
}

func (m misfits) compare(name string, s *schema, into reflect.Type) {
	for into.Kind() == reflect.Pointer {
		into = into.Elem()
	}
	if into.Kind() == reflect.Interface || reflect.PointerTo(into).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return
	}
	if s.Ref != "" {
		if pair := s.Ref + into.String(); !m.seen[pair] {
			m.seen[pair] = true
			m.compare(name, m.schemas[path.Base(s.Ref)], into)
		}
		return
	}
	for _, part := range slices.Concat(s.OneOf, s.AnyOf, s.AllOf) {
		m.compare(name, part, into)
	}
	fits := map[string][]reflect.Kind{
		"string": {reflect.String}, "boolean": {reflect.Bool}, "array": {reflect.Slice}, "object": {reflect.Struct, reflect.Map},
		"integer": {reflect.Int, reflect.Int64, reflect.Float64}, "number": {reflect.Float64},
	}
	switch {
	case s.Type != "" && !slices.Contains(fits[s.Type], into.Kind()):
		m.found[name] = true
	case into.Kind() == reflect.Slice && s.Items != nil:
		m.compare(name, s.Items, into.Elem())
	case into.Kind() == reflect.Map && s.Properties == nil && into.Elem().Kind() != reflect.Interface:
		m.found[name] = true
	case into.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(into) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); s.Properties[key] != nil {
				m.compare(key, s.Properties[key], field.Type)
			}
		}
	}
}

func TestEveryReplyThatGitHubDescribesCanBeDecoded(t *testing.T) {
	t.Parallel()
	file := os.Getenv("OODA_GITHUB_OPENAPI")
	if file == "" {
		t.Skip("set OODA_GITHUB_OPENAPI to GitHub's OpenAPI description")
	}
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	var description struct {
		Components struct{ Schemas map[string]*schema }
	}
	require.NoError(t, json.Unmarshal(data, &description))
	m := misfits{schemas: description.Components.Schemas, seen: map[string]bool{}, found: map[string]bool{}}
	for name, value := range map[string]any{
		"full-repository": gh.Repository{}, "pull-request": gh.PullRequest{}, "pull-request-simple": gh.PullRequest{},
		"pull-request-review": gh.PullRequestReview{}, "pull-request-review-comment": gh.PullRequestComment{},
		"pull-request-merge-result": gh.PullRequestMergeResult{}, "issue": gh.Issue{}, "issue-comment": gh.IssueComment{},
		"issue-event-for-issue": gh.IssueEvent{}, "check-run": gh.CheckRun{}, "combined-commit-status": gh.CombinedStatus{},
		"workflow-run": gh.WorkflowRun{}, "job": gh.WorkflowJob{}, "commit-comparison": gh.CommitsComparison{}, "git-ref": gh.Reference{},
		"branch-protection": gh.Protection{}, "repository-collaborator-permission": gh.RepositoryPermissionLevel{},
		"installation-token": gh.InstallationToken{},
	} {
		m.compare(name, m.schemas[name], reflect.TypeOf(value))
	}
	delete(m.found, "labels") // an issue's are described as names or objects, since a request may give names
	require.Contains(t, m.found, "custom_properties")
	require.Empty(t, slices.DeleteFunc(slices.Sorted(maps.Keys(m.found)), func(key string) bool { return undecodable.MatchString(`"` + key + `":`) }))
}
