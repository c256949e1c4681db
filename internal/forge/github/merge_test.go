package github_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

func TestMergeUsesAnAllowedMethod(t *testing.T) {
	for want, allowed := range map[string][]string{"squash": nil, "merge": {"rebase", "merge"}, "rebase": {"rebase"}} {
		t.Run(want, func(t *testing.T) {
			s := newScene(t, hub.Settings{MergeMethods: allowed})
			s.draft.NeedsPerson = true
			p := s.propose()
			result := s.merge(p)
			require.Equal(t, forge.MergeResult{Outcome: forge.Landed, Commit: s.Head("main")}, result)
			require.Equal(t, want, s.Pull(p.Number).MergeMethod)
			require.Equal(t, []hub.Op{hub.CreatePull, hub.MarkReady, hub.MergePull, hub.DeleteRef}, s.Writes())
		})
	}
}

func TestMergeIsPinnedToTheHead(t *testing.T) {
	for name, settings := range map[string]hub.Settings{
		"direct": {StalePulls: true}, "auto-merge": {StalePulls: true, RequiredReview: true}, "queue": {StalePulls: true, MergeQueue: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, settings)
			p := s.propose()
			theirs := s.personCommits(ourBranch)
			require.Equal(t, forge.Moved, s.merge(p).Outcome)
			require.Equal(t, []string{p.Base, theirs}, []string{s.Head("main"), s.Head(ourBranch)})
			require.False(t, s.status(p).Queued)
		})
	}
}

func TestALostReplyToAMergeIsStillALanding(t *testing.T) {
	s := newScene(t, hub.Settings{})
	p := s.propose()
	s.LoseReply(hub.MergePull)
	result := s.merge(p)
	require.Equal(t, forge.MergeResult{Outcome: forge.Landed, Commit: s.Head("main")}, result)
}

func TestMergeRefusals(t *testing.T) {
	s := newScene(t, hub.Settings{})
	p := s.propose()
	for message, want := range map[string]forge.Outcome{
		"Base branch was modified. Review and try the merge again.": forge.Moved,
		"Pull Request is not mergeable":                             forge.Blocked,
		"All comments must be resolved.":                            forge.Blocked,
		"Commits must have verified signatures.":                    forge.Refused,
	} {
		s.FailOnce(hub.MergePull, hub.Fault{Status: http.StatusMethodNotAllowed, Message: message})
		require.Equal(t, forge.MergeResult{Outcome: want, Reason: message}, s.merge(p))
	}
	s.Retarget(p.Number, "release")
	require.Equal(t, forge.Refused, s.merge(p).Outcome)
}

func TestAnAdminsTokenDoesNotPassTheRules(t *testing.T) {
	for name, c := range map[string]struct {
		settings hub.Settings
		want     forge.Outcome
	}{
		"a required check":           {hub.Settings{RequiredChecks: []string{"test"}}, forge.Blocked},
		"a required review":          {hub.Settings{RequiredReview: true, Classic: true}, forge.Queued},
		"a review and no auto-merge": {hub.Settings{RequiredReview: true, NoAutoMerge: true}, forge.Blocked},
		"a queue":                    {hub.Settings{MergeQueue: true}, forge.Queued},
		"a required team":            {hub.Settings{RequiredTeam: true}, forge.Blocked},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.settings)
			s.options.Token = s.TokenOf(hub.Maintainer)
			p := s.propose()
			require.Equal(t, c.want, s.merge(p).Outcome)
			require.Equal(t, p.Base, s.Head("main"))

			s.SetJobs(p.Head, job("test", hub.Success))
			s.Review(p.Number, colleague, hub.Approve, "")
			s.RunQueue()
			require.Equal(t, forge.Landed, s.merge(p).Outcome)
			require.Equal(t, []string{"main"}, s.Branches())
		})
	}
}

func TestWithdrawKeepsGitHubFromMerging(t *testing.T) {
	for name, settings := range map[string]hub.Settings{
		"auto-merge":           {RequiredReview: true},
		"a queue":              {MergeQueue: true},
		"a queue not shown":    {MergeQueue: true, Classic: true},
		"a review and a queue": {RequiredReview: true, MergeQueue: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, settings)
			p := s.propose()
			require.Equal(t, forge.Queued, s.merge(p).Outcome)
			require.True(t, s.status(p).Queued)
			require.NoError(t, s.forge().Withdraw(t.Context(), p))
			s.Review(p.Number, colleague, hub.Approve, "")
			s.RunQueue()
			status := s.status(p)
			require.Equal(t, forge.Open, status.State)
			require.False(t, status.Queued)
		})
	}
}

func TestAnAdminsTokenWaitsForALockAndForGitHubsWord(t *testing.T) {
	s := newScene(t, hub.Settings{Locked: true, Classic: true})
	s.options.Token = s.TokenOf(hub.Maintainer)
	p := s.propose()
	require.Equal(t, forge.Blocked, s.merge(p).Outcome)
	s.Configure(hub.Settings{Locked: true, Undecided: true})
	_, err := s.tryMerge(p)
	_ = requireWait(t, err)
	require.Zero(t, s.Count(hub.MergePull))

	s.Configure(hub.Settings{NoForcePush: true})
	require.Equal(t, forge.Landed, s.merge(p).Outcome)
}

func TestAdvanceKeepsToTheRulesWhoeverHasTheToken(t *testing.T) {
	for name, c := range map[string]struct {
		settings hub.Settings
		user     string
		want     forge.Outcome
	}{
		"a review":                 {hub.Settings{RequiredReview: true}, hub.Agent, forge.Refused},
		"an admin, and a review":   {hub.Settings{RequiredReview: true, Classic: true}, hub.Maintainer, forge.Refused},
		"an admin, and a check":    {hub.Settings{RequiredChecks: []string{"test"}, Classic: true}, hub.Maintainer, forge.Refused},
		"an admin, and a team":     {hub.Settings{RequiredTeam: true}, hub.Maintainer, forge.Refused},
		"an admin, and a lock":     {hub.Settings{Locked: true, Classic: true}, hub.Maintainer, forge.Refused},
		"a ruleset that allows it": {hub.Settings{NoForcePush: true}, hub.Agent, forge.Landed},
		"protection that does":     {hub.Settings{NoForcePush: true, Classic: true}, hub.Maintainer, forge.Landed},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.settings)
			s.options.Token = s.TokenOf(c.user)
			result, err := s.forge().Advance(t.Context(), ourBranch, s.draft.Base, s.draft.Head)
			require.NoError(t, err)
			require.Equal(t, c.want, result.Outcome)
			if c.want == forge.Refused {
				require.Contains(t, result.Reason, "through a pull request")
				require.Equal(t, []string{s.draft.Base, s.draft.Head}, []string{s.Head("main"), s.Head(ourBranch)}, "the branch stays, to be proposed")
			}
		})
	}
}
