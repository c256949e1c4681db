package github_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

func TestRedCIGoesBackToAnOutsideAgent(t *testing.T) {
	testenv.NeedLong(t)
	if e2etest.HostConfinement().Strength != sandbox.Full {
		t.Skip("an outside agent needs the full sandbox")
	}
	s := newScene(t, e2etest.Sound)
	s.Set("author", `{"kind": "command", "command": `+quoted(
		`if grep -q 'helo is no word'; then sed -i s/helo/hello/ hello.txt; else printf helo > hello.txt; fi; echo 'Add a greeting'`)+`}`)
	s.Write(gittest.Files{".agent/settings.toml": "[[permissions.rules]]\ntool = \"Agent\"\naction = \"allow\"\n"})
	s.hub.OnPush(func(c hub.Commit) []hub.Job {
		if c.File("hello.txt") == "helo" {
			return []hub.Job{{Name: "spelling", Result: hub.Failure, Log: "hello.txt:1: helo is no word\n"}}
		}
		return job("spelling", hub.Success)
	})

	c := s.propose()
	require.Equal(t, state.Merged, c.Outcome, c.Reason+c.Wait.Why)
	assert.Equal(t, 1, c.Rounds)
	assert.Equal(t, "hello", s.hub.File("main", "hello.txt"), "it got the job's log, and its own edits")
}
