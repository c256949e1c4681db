package github_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestReviseIsHeardAfterAReviewRoundCameToNothing(t *testing.T) {
	testenv.NeedLong(t)
	greets := func(text, subject string) llmtest.Reply {
		return e2etest.WriteFile("hello.txt", text).And("Finish", map[string]string{"subject": subject, "body": "It says " + text + "."})
	}
	s := newScene(t, e2etest.Sound, greets("hello", "Greet"),
		e2etest.WriteFile("half.txt", "x").And("GiveUp", `{"reason": "I know no Basque."}`), greets("Hello", "Greet politely"))
	s.Set("safety.enable_auto_merge", "false")
	c := s.propose()
	assert.Equal(t, "Greet", s.pull().Title)

	s.hub.Comment(c.Number, hub.Maintainer, "Say it in Basque.")
	c = s.carryOn()
	assert.Contains(t, c.Approval.Summary, "I know no Basque.")
	assert.Contains(t, s.Ooda("show", c.ID), "It says hello.")

	s.Ooda("revise", c.ID, "Then just use a capital.")
	c = s.carryOn()
	requests := s.model.Requests()
	require.Len(t, requests, 3)
	assert.Regexp(t, `(?s)no edit of yours since then was kept.*use a capital`, requests[2].Last())
	assert.Equal(t, "Greet politely", s.pull().Title)
	assert.Regexp(t, "^```text\nIt says Hello.\n", s.pull().Body)
	assert.NotContains(t, s.pull().Body, "half.txt")

	s.Ooda("approve", c.ID)
	s.ends(state.Merged)
	assert.Equal(t, "Hello", s.hub.File("main", "hello.txt"))
}
