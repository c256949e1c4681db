package github_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

type sceneMaker func(*testing.T, string, ...llmtest.Reply) *scene

func onBothForges(t *testing.T, test func(*testing.T, sceneMaker)) {
	testenv.NeedLong(t)
	t.Parallel()
	t.Run("github", func(t *testing.T) { test(t, newScene) })
	t.Run("local", func(t *testing.T) { test(t, localScene) })
}

// commit is a person's commit on the default branch.
func (s *scene) commit(name, content string) string {
	if s.hub != nil {
		return s.hub.Commit("main", "Edit "+name, map[string]string{name: content})
	}
	return s.Commit("Edit "+name, map[string]string{name: content})
}

// git reads the repository that proposals go to.
func (s *scene) git(args ...string) string {
	if s.hub != nil {
		args = append([]string{"--git-dir", s.hub.Dir}, args...)
	}
	return s.Git(args...)
}

func TestAConflictIsMendedAndAMovedBaseTestedAgain(t *testing.T) {
	onBothForges(t, func(t *testing.T, open sceneMaker) {
		s := open(t, e2etest.Sound, slices.Concat(writes("README.md", "# Our shop\n"), writes("README.md", "# Our fine shop\n"))...)
		s.Set("safety.enable_auto_merge", "false")
		first := s.propose()

		s.commit("README.md", "# Fine shop\n")
		second := s.carryOn()
		assert.Contains(t, s.model.Requests()[2].Last(), "README.md")
		require.NotEqual(t, first.Pushed.Head, second.Pushed.Head, second.Wait.Why)
		s.git("merge-base", "--is-ancestor", first.Pushed.Head, second.Branch)
		assert.Equal(t, 1, s.Try("approve", first.Approval.ID).Code, "an approval is for one head")

		base := s.commit("other.txt", "x\n")
		s.Ooda("approve", second.Approval.ID)
		last := s.ends(state.Merged)
		assert.Equal(t, base, last.Proof.Base)
		assert.Equal(t, second.Pushed.Head, last.Pushed.Head, "a base that only moved needs no push")
		assert.Equal(t, "# Our fine shop", s.git("show", "main:README.md"))
		assert.Equal(t, "x", s.git("show", "main:other.txt"))
	})
}

func TestAFixMadeByHandSupersedesOurs(t *testing.T) {
	onBothForges(t, func(t *testing.T, open sceneMaker) {
		s := open(t, e2etest.Broken, e2etest.Fix(), llmtest.Say("total subtracted."))
		s.Set("safety.enable_auto_merge", "false")
		if s.hub != nil { // or green CI would put the red tests down to the sandbox
			s.hub.SetJobs(s.hub.Head("main"), job("test", hub.Failure)...)
		}
		s.cycleUntilChange()
		if s.hub != nil {
			t.Log(s.pull().Body)
		}

		s.commit("cart.sh", "total() { expr $1 + $2; }\n")
		assert.Equal(t, state.Superseded, s.carryOn().Outcome)
		assert.Equal(t, "0.70", s.confidence("test_coverage"))
		assert.Len(t, s.model.Requests(), 2)
		assert.Empty(t, s.git("branch", "--list", "auto/*"))
		if s.hub != nil {
			assert.Contains(t, s.comment(), "superseded (the tests are green without it)")
		}
	})
}
