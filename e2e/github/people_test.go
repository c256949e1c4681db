package github_test

import (
	"encoding/json"
	"fmt"
	"net/http"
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

func TestABranchThatAPersonHasPushedToIsTheirs(t *testing.T) {
	testenv.NeedLong(t)
	gate := llmtest.NewGate()
	s := newScene(t, e2etest.Sound, append(writes("hello.txt", "helo"), e2etest.WriteFile("hello.txt", "hello").After(gate))...)
	s.deploys()
	s.hub.OnPush(func(hub.Commit) []hub.Job { return job("test", hub.Failure) })
	s.Ooda("task", "Add a greeting")
	s.serve()
	e2etest.Eventually(t, "a round of mending is under way", func() bool { return len(s.model.Requests()) == 3 })
	theirs := s.hub.Commit(s.pull().Branch, "Say it my way", map[string]string{"hello.txt": "hi"})
	gate.Release()

	c := s.waitsFor("it is theirs now")
	assert.Equal(t, theirs, s.hub.Head(c.Branch))
	assert.Equal(t, 1, s.hub.Count(hub.Push))
	assert.Contains(t, s.comment(), "it is theirs now")

	s.hub.Merge(c.Number, hub.Maintainer)
	c = s.waitsFor("Its tests are red")
	assert.Contains(t, s.comment(), "`ooda approve "+c.Approval.ID+"`")
	s.Ooda("reject", c.Approval.ID)
	assert.False(t, s.ends(state.Merged).AutoMerge)
	assert.Empty(t, s.hub.Deploys())
}

func TestAMergeLeftToGitHubIsTakenBack(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Sound, writes("hello.txt", "hello")...)
	s.hub.Configure(hub.Settings{RequiredReview: true, MergeMethods: []string{"merge"}})
	s.Set("forge.reviewers", `["maya"]`)
	s.Ooda("task", "Add a greeting")
	s.serve()
	autoMerge := func(on bool) {
		t.Helper()
		s.until(fmt.Sprint("auto-merge is ", on), func(c state.Change) bool {
			return c.Number != 0 && c.Wait.For != "" && c.Merging == on && s.pull().AutoMerge == on
		})
	}
	autoMerge(true)
	assert.False(t, s.pull().Draft)
	assert.Equal(t, []string{"maya"}, s.pull().Reviewers)

	s.Ooda("halt")
	autoMerge(false)
	s.Ooda("resume")
	autoMerge(true)
	s.Ooda("level", "2")
	autoMerge(false)
	s.Ooda("level", "3", "--yes")
	autoMerge(true)

	base := s.hub.Commit("main", "Unrelated", map[string]string{"other.txt": "x"})
	s.until("it is tested on the new base", func(c state.Change) bool { return c.Proof.Base == base })
	assert.Equal(t, 2, s.hub.Count(hub.DisableAutoMerge), "a moved base alone takes nothing back")

	s.hub.Review(s.pull().Number, hub.Maintainer, hub.Approve, "")
	assert.False(t, s.ends(state.Merged).AutoMerge)
	assert.Equal(t, "merge", s.pull().MergeMethod)
	assert.Zero(t, s.hub.Count(hub.MergePull))
	assert.Equal(t, []string{"main"}, s.hub.Branches())
}

func TestARequestForChangesHoldsUntilItsAuthorApproves(t *testing.T) {
	testenv.NeedLong(t)
	script := slices.Concat(writes("hello.txt", "hello"), []llmtest.Reply{llmtest.Say("It greets customers.")}, writes("hello.txt", "Hello"))
	s := newScene(t, e2etest.Sound, script...)
	s.Set("forge.checks_settle_seconds", "3600")
	c := s.propose()
	s.hub.Comment(c.Number, hub.Maintainer, "What is this for?")
	s.carryOn()
	assert.Contains(t, s.comment(), "It greets customers.")

	s.hub.Review(c.Number, hub.Maintainer, hub.RequestChanges, "Use a capital.")
	s.Set("forge.checks_settle_seconds", "0")
	c = s.carryOn()
	assert.Equal(t, "Hello", s.hub.File(c.Branch, "hello.txt"), "a question has not used up the rounds")
	assert.Equal(t, []string{"maya has asked for changes, and has not approved since."}, c.Reasons)
	assert.Equal(t, hub.Open, s.pull().State)

	s.hub.Review(c.Number, hub.Maintainer, hub.Approve, "")
	assert.Equal(t, state.Merged, s.carryOn().Outcome)
}

func TestAnAppWithoutDraftsOrAPermission(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Sound, writes("AGENTS.md", "Be brief.")...)
	s.hub.Configure(hub.Settings{NoDrafts: true})
	app := s.hub.App()
	s.Env = append(s.Env, "SHOP_KEY="+string(app.PrivateKey))
	credentials, err := json.Marshal(map[string]any{"id": app.ID, "installation_id": app.InstallationID, "private_key": "$SHOP_KEY"})
	require.NoError(t, err)
	s.Set("forge.token", `""`, "forge.app", string(credentials))
	s.hub.FailOnce(hub.CreatePull, hub.Fault{Status: http.StatusForbidden, Message: "Resource not accessible by integration"})
	c := s.propose()
	assert.Equal(t, state.ForPerson, c.Wait.For)
	assert.Contains(t, c.Wait.Why, "Pull requests: write")
	assert.Empty(t, s.hub.Pulls(), "a plain 403 is not retried")

	s.Set("safety.min_cycle_interval_minutes", "600")
	s.Up()
	c = s.waitsFor("a person's approval")
	assert.Equal(t, hub.AppBot, s.pull().Author)
	assert.False(t, s.pull().Draft)
	assert.Equal(t, []string{"ooda:needs-person"}, s.pull().Labels)

	s.hub.ExpireAppTokens()
	s.Ooda("approve", c.Approval.ID)
	s.ends(state.Merged)
}

func TestAStaleBotsClosingIsNoRejection(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Sound, writes("AGENTS.md", "Be brief.")...)
	s.hub.AddUser("stale[bot]", hub.Write)
	s.hub.Close(s.propose().Number, "stale[bot]")
	assert.Equal(t, state.Abandoned, s.carryOn().Outcome)
	assert.Equal(t, "0.70", s.confidence(state.Implementation))
}
