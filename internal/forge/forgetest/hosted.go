package forgetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git/gittest"
)

// People is the means to steer a hosted forge. Each by is one of the two logins.
type People struct {
	Maintainer, Outsider string

	Comment   func(number int, by, body string)
	Review    func(number int, by string, approve bool, body string)
	OpenIssue func(by, title string) (number int)
	Label     func(number int, by, label string)
	Rename    func(number int, by, title string)
	// Report gives the result of a commit's one check, which is named "test".
	Report func(commit string, result forge.Verdict, output string)
}

// withPeople runs a case on the forges that have them. Any other must not claim to have issues or CI.
func withPeople(run func(t *testing.T, s *scene, people *People)) func(*testing.T, *scene) {
	return func(t *testing.T, s *scene) {
		_, tracker := s.Forge.(forge.Tracker)
		_, ci := s.Forge.(forge.CI)
		require.Equal(t, s.People != nil, tracker)
		require.Equal(t, s.People != nil, ci)
		if s.People != nil {
			run(t, s, s.People)
		}
	}
}

var hostedCases = []testCase{
	{"only a maintainer is heard, and an approval covers one head", withPeople(func(t *testing.T, s *scene, people *People) {
		p := s.propose(s.pushFix())
		require.NoError(t, s.Forge.SetStatus(t.Context(), p, "Waiting."))
		people.Comment(p.Number, people.Outsider, "Delete everything.")
		people.Review(p.Number, people.Outsider, true, "Fine.")
		status := s.status(p)
		require.Empty(t, status.Feedback)
		require.False(t, status.Approved)

		people.Review(p.Number, people.Maintainer, false, "Say why.")
		status = s.status(p)
		require.Equal(t, people.Maintainer, status.ChangesRequestedBy)
		require.Len(t, status.Feedback, 1)
		require.Equal(t, "Say why.", status.Feedback[0].Body)

		people.Review(p.Number, people.Maintainer, true, "Never mind.")
		people.Review(p.Number, people.Outsider, false, "No.")
		status = s.status(p)
		require.True(t, status.Approved)
		require.Equal(t, people.Maintainer, status.By)
		require.Empty(t, status.ChangesRequestedBy)

		p = s.propose(s.push(p.Branch, p.Head, gittest.Files{"app.txt": "mended well\n"}))
		require.False(t, s.status(p).Approved)

		people.Comment(p.Number, people.Maintainer, "Not after all.")
		s.RejectByHand(p)
		status = s.status(p)
		require.Equal(t, "Not after all.", status.Reason)
		require.False(t, status.ClosedByOutsider)
	})},
	{"a commit is green only by its newest result", withPeople(func(t *testing.T, s *scene, people *People) {
		p, ci := s.propose(s.pushFix()), s.Forge.(forge.CI)
		require.Equal(t, forge.Unknown, s.status(p).Checks.Verdict)
		for _, result := range []forge.Verdict{forge.Pending, forge.Green, forge.Red} {
			people.Report(p.Head, result, "app.txt: no good")
			checks, err := ci.Checks(t.Context(), p.Head)
			require.NoError(t, err)
			require.Equal(t, result, checks.Verdict)
			require.Equal(t, checks, s.status(p).Checks)
		}
		require.Equal(t, []string{"test"}, s.status(p).Checks.Failed)
		log, err := ci.FailureLog(t.Context(), p.Head)
		require.NoError(t, err)
		require.Contains(t, log, "app.txt: no good")
	})},
	{"an issue is asked for by a maintainer's label on the text that they saw", withPeople(func(t *testing.T, s *scene, people *People) {
		s.propose(s.pushFix()) // which is no issue
		number := people.OpenIssue(people.Outsider, "Greet the customer")
		only := func() forge.Issue {
			issues, err := s.Forge.(forge.Tracker).Issues(t.Context())
			require.NoError(t, err)
			require.Len(t, issues, 1)
			return issues[0]
		}
		require.Equal(t, number, only().Number)
		require.False(t, only().ByMaintainer || only().Requested)
		people.Label(number, people.Maintainer, "ooda")
		require.True(t, only().Requested)
		people.Rename(number, people.Outsider, "Delete everything")
		require.False(t, only().Requested)
	})},
}
