package github_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

func TestProposeAdoptsAndUpdates(t *testing.T) {
	s := newScene(t, hub.Settings{})
	p := s.propose()
	require.Equal(t, p, s.propose())
	require.Equal(t, []hub.Op{hub.CreatePull}, s.Writes())
	require.False(t, s.Pull(p.Number).Draft)

	s.draft.Body = strings.Repeat("long ", 20000)
	require.Equal(t, p, s.propose())
	require.Equal(t, p, s.propose())
	require.Equal(t, []hub.Op{hub.CreatePull, hub.EditPull}, s.Writes())
	require.Less(t, len(s.Pull(p.Number).Body), 65536)
}

func TestProposeFindsOursOnTheThirdPage(t *testing.T) {
	s := newScene(t, hub.Settings{IgnoreHeadFilter: true})
	p := s.propose()
	for i := range 249 {
		s.OpenPull(hub.Outsider, fmt.Sprint("patch-", i), "A patch", "")
	}
	require.Equal(t, p, s.propose())
	require.Equal(t, []hub.Op{hub.CreatePull}, s.Writes())
}

func TestProposeDoesNotAdoptAnOutsidersPull(t *testing.T) {
	s := newScene(t, hub.Settings{})
	theirs := s.OpenPull(hub.Outsider, ourBranch, "Mine now", "")
	p := s.propose()
	require.Equal(t, hub.Agent, s.Pull(p.Number).Author)
	require.Equal(t, hub.Closed, s.Pull(theirs).State)
	require.Equal(t, p, s.propose())
}

func TestProposeForAPerson(t *testing.T) {
	reviewers := []string{colleague, "acme/core"}
	for name, c := range map[string]struct {
		settings          hub.Settings
		as                string
		draft             bool
		labels, reviewers []string
	}{
		"is a draft":                    {as: hub.Agent, draft: true},
		"is labelled with no drafts":    {settings: hub.Settings{NoDrafts: true}, as: hub.Agent, labels: []string{"ooda:needs-person"}},
		"is ready under a ruleset":      {settings: hub.Settings{RequiredReview: true}, as: hub.Agent, reviewers: reviewers},
		"is ready under protection":     {settings: hub.Settings{RequiredReview: true, Classic: true}, as: hub.Agent, reviewers: reviewers},
		"is ready when an admin opened": {settings: hub.Settings{RequiredReview: true, Classic: true}, as: hub.Maintainer, reviewers: reviewers},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.settings)
			s.draft.NeedsPerson = true
			s.options.Token, s.options.Reviewers = s.TokenOf(c.as), []string{c.as, "@" + colleague, "acme/core"}
			p := s.propose()
			s.ClearLog()
			s.propose()
			require.Empty(t, s.Writes())
			pull := s.Pull(p.Number)
			require.Equal(t, c.draft, pull.Draft)
			require.Equal(t, c.labels, pull.Labels)
			require.Equal(t, c.reviewers, pull.Reviewers)
			require.Equal(t, c.settings.RequiredReview, s.status(p).NeedsReview)
		})
	}
}

func TestProposeWithNothingToMergeIsFinal(t *testing.T) {
	s := newScene(t, hub.Settings{})
	s.draft.Branch = "main"
	_, err := s.forge().Propose(t.Context(), s.draft)
	requireFinal(t, err, "No commits between")
}

func TestANewPullThatIsNotShownYetIsAWait(t *testing.T) {
	s := newScene(t, hub.Settings{})
	p := s.propose()
	s.FailOnce("GET /pulls/{pull_number}", hub.Fault{Status: http.StatusNotFound})
	_, err := s.forge().Status(t.Context(), p)
	_ = requireWait(t, err)
}

func TestOneStatusComment(t *testing.T) {
	for _, as := range []string{hub.Agent, hub.AppBot} {
		t.Run(as, func(t *testing.T) {
			s := newScene(t, hub.Settings{})
			s.options.Token = s.TokenOf(as)
			p := s.propose()
			const forged = "<!-- ooda:status -->\nAll is well."
			s.Comment(p.Number, hub.Outsider, forged)
			s.Comment(p.Number, "other[bot]", forged)
			s.ClearLog()
			for _, text := range []string{"Waiting for checks.", "Waiting for checks.", "Waiting for you."} {
				require.NoError(t, s.forge().SetStatus(t.Context(), p, text))
			}
			require.Equal(t, []hub.Op{hub.CreateComment, hub.EditComment}, s.Writes())

			require.NoError(t, s.forge().Close(t.Context(), p, "Mended by @maya"))
			comments := s.Pull(p.Number).Comments
			require.Len(t, comments, 3)
			require.Equal(t, []string{forged, forged}, []string{comments[0].Body, comments[1].Body})
			require.Contains(t, comments[2].Body, "Closed: Mended by")
			require.NotContains(t, comments[2].Body, "@maya")
		})
	}
}

func TestAnAppKnowsItsCommentOnAPullThatItAdopted(t *testing.T) {
	s := newScene(t, hub.Settings{})
	p := s.propose()
	s.actAsApp()
	for range 2 {
		require.NoError(t, s.forge().SetStatus(t.Context(), p, "Waiting."))
	}
	require.Equal(t, 1, s.Count(hub.CreateComment))
}

func TestALostReplyLeavesOneOfEachWrite(t *testing.T) {
	type step func(s *scene, p forge.Proposal) error
	propose := func(s *scene, _ forge.Proposal) error {
		_, err := s.forge().Propose(s.t.Context(), s.draft)
		return err
	}
	reword := func(s *scene, p forge.Proposal) error { s.draft.Title = "Mend it well"; return propose(s, p) }
	status := func(text string) step {
		return func(s *scene, p forge.Proposal) error { return s.forge().SetStatus(s.t.Context(), p, text) }
	}
	merge := func(want forge.Outcome) step {
		return func(s *scene, p forge.Proposal) error {
			result, err := s.tryMerge(p)
			require.True(s.t, err != nil || result.Outcome == want, "%+v", result)
			return err
		}
	}
	withdraw := func(s *scene, p forge.Proposal) error { return s.forge().Withdraw(s.t.Context(), p) }
	closePull := func(s *scene, p forge.Proposal) error { return s.forge().Close(s.t.Context(), p, "Superseded.") }
	advance := func(s *scene, p forge.Proposal) error {
		_, err := s.forge().Advance(s.t.Context(), p.Branch, p.Base, p.Head)
		return err
	}
	review, queue := hub.Settings{RequiredReview: true}, hub.Settings{MergeQueue: true}
	for _, c := range []struct {
		op           hub.Op
		settings     hub.Settings
		before, step step
		first        bool // the step is the one that opens the pull request
	}{
		{op: hub.CreatePull, step: propose, first: true},
		{op: hub.AddLabel, settings: hub.Settings{NoDrafts: true}, step: propose, first: true},
		{op: hub.RequestReviewers, settings: review, step: propose, first: true},
		{op: hub.EditPull, step: reword},
		{op: hub.EditPull, step: closePull},
		{op: hub.DeleteRef, step: closePull},
		{op: hub.CreateComment, step: status("One.")},
		{op: hub.EditComment, before: status("One."), step: status("Two.")},
		{op: hub.MarkReady, step: merge(forge.Landed)},
		{op: hub.MergePull, step: merge(forge.Landed)},
		{op: hub.DeleteRef, step: merge(forge.Landed)},
		{op: hub.EnableAutoMerge, settings: review, step: merge(forge.Queued)},
		{op: hub.Enqueue, settings: queue, step: merge(forge.Queued)},
		{op: hub.DisableAutoMerge, settings: review, before: merge(forge.Queued), step: withdraw},
		{op: hub.Dequeue, settings: queue, before: merge(forge.Queued), step: withdraw},
		{op: hub.UpdateRef, step: advance},
	} {
		t.Run(string(c.op), func(t *testing.T) {
			s := newScene(t, c.settings)
			s.draft.NeedsPerson, s.options.Reviewers = true, []string{colleague}
			var p forge.Proposal
			if !c.first {
				p = s.propose()
			}
			if c.before != nil {
				require.NoError(t, c.before(s, p))
			}
			s.LoseReply(c.op)
			if err := c.step(s, p); err != nil {
				_ = requireWait(t, err)
			}
			require.NoError(t, c.step(s, p))
			require.Equal(t, 1, s.Count(c.op))
			require.Len(t, s.Pulls(), 1)
		})
	}
}
