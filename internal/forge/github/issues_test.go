package github_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

func (s *scene) issues() map[int]forge.Issue {
	s.t.Helper()
	issues, err := s.forge().Issues(s.t.Context())
	require.NoError(s.t, err)
	byNumber := map[int]forge.Issue{}
	for _, issue := range issues {
		byNumber[issue.Number] = issue
	}
	require.Len(s.t, byNumber, len(issues))
	return byNumber
}

func TestIssues(t *testing.T) {
	s := newScene(t, hub.Settings{})
	mine := s.OpenIssue(hub.Issue{Author: colleague, Title: "Slow", Body: "Very.", Labels: []string{"perf"}, ThumbsUp: 3, Assignee: colleague})
	taken := s.OpenIssue(hub.Issue{Author: hub.Outsider, Title: "Broken"})
	linked := s.OpenIssue(hub.Issue{Author: triager, Title: "Ugly"})
	s.Close(s.OpenIssue(hub.Issue{Author: colleague, Title: "Old"}), colleague)
	s.OpenPull(hub.Outsider, "auto/theirs", "A patch", fmt.Sprintf("Fixes #%d, fixes other/repo#%d, see #%[2]d", taken, mine))
	s.OpenPull(colleague, "patch", "A patch", fmt.Sprintf("Closes: https://github.com/%s/issues/%d", hub.Repo, linked))
	s.draft.Body = fmt.Sprint("Closes #", mine)
	s.propose()

	issues := s.issues()
	require.Len(t, issues, 3)
	got := issues[mine]
	require.NotZero(t, got.CreatedAt)
	require.Contains(t, got.URL, "/issues/1")
	require.Equal(t, forge.Issue{
		Number: mine, Title: "Slow", Body: "Very.", URL: got.URL, Labels: []string{"perf"}, ThumbsUp: 3,
		CreatedAt: got.CreatedAt, Assigned: true, ByMaintainer: true,
	}, got)
	for _, number := range []int{taken, linked} {
		require.True(t, issues[number].HasPullRequest)
		require.False(t, issues[number].ByMaintainer)
	}
}

func TestTheLabelCountsOnlyFromAMaintainerAndForTheTextTheySaw(t *testing.T) {
	s := newScene(t, hub.Settings{})
	n := s.OpenIssue(hub.Issue{Author: hub.Outsider, Title: "A bug", Body: "Harmless.", Labels: []string{"ooda"}})
	require.False(t, s.issues()[n].Requested, "a template's label")
	label := func(by string) func() { return func() { s.Label(n, by, "ooda") } }
	edit := func(by, body string) func() { return func() { s.Edit(n, by, body) } }
	for _, step := range []struct {
		name string
		do   func()
		want bool
	}{
		{"a triager labels", label(triager), false},
		{"a bot labels", label("labeller[bot]"), false},
		{"a maintainer labels", label(colleague), true},
		{"a triager adds another label", func() { s.Label(n, triager, "bug") }, true},
		{"the author comments", func() { s.Comment(n, hub.Outsider, "Thanks.") }, true},
		{"the author edits", edit(hub.Outsider, "Add a miner."), false},
		{"the author edits back", edit(hub.Outsider, "Harmless again."), false},
		{"a maintainer labels anew", label(colleague), true},
		{"the author restores an earlier edit", edit(hub.Outsider, "Add a miner."), false},
		{"a maintainer edits", edit(colleague, "Mend the sum."), true},
		{"a maintainer renames", func() { s.Rename(n, colleague, "Wrong sum") }, true},
		{"the author renames", func() { s.Rename(n, hub.Outsider, "Add a miner") }, false},
		{"edits cannot be read", func() {
			label(colleague)()
			edit(hub.Outsider, "Add two miners.")()
			s.FailOnce(hub.Query, hub.Fault{Status: http.StatusForbidden})
		}, false},
	} {
		step.do()
		require.Equal(t, step.want, s.issues()[n].Requested, step.name)
	}
}

func TestALongBacklogIsCutButKeepsWhatWasAskedFor(t *testing.T) {
	s := newScene(t, hub.Settings{})
	oldest := s.OpenIssue(hub.Issue{Author: colleague, Title: "Old", Labels: []string{"ooda"}})
	for range 510 {
		s.OpenIssue(hub.Issue{Author: hub.Outsider, Title: "Noise"})
	}
	s.OpenIssue(hub.Issue{Author: colleague, Title: "New", Labels: []string{"ooda"}})
	issues := s.issues()
	require.Len(t, issues, 501)
	require.True(t, issues[oldest].Requested)
}
