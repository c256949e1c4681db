package agent_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestAToolApprovalStandsForOneCall(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	twoLines := e2etest.Bash("echo one\ntouch one.txt")
	s := newScene(t, "ask", e2etest.Shop(e2etest.Sound))
	s.assign(llmtest.New(t, twoLines, twoLines, e2etest.Bash("uname"), e2etest.Bash("uname"), e2etest.WriteFile("no.txt", "No.\n")))
	s.Up()

	first := s.question(state.ApproveTool)
	assert.Contains(t, first.Summary, "echo one ⏎ touch one.txt")
	assert.Contains(t, s.Ooda("show", first.ID), "\necho one\ntouch one.txt\n")
	require.NoError(t, approveBySignal(s.Status().Temporal.Address, first.ID))

	again := s.question(state.ApproveTool)
	assert.Equal(t, "one\n[exit code 0]", s.heard(1))
	assert.Equal(t, 1, s.Try("approve", first.ID).Code, "the first answer does not cover the same command again")
	assert.Contains(t, s.Ooda("show", first.ID), first.ID+" does not wait")
	s.Ooda("reject", again.ID, "Once is enough")

	third := s.question(state.ApproveTool)
	assert.Contains(t, s.heard(2), "Once is enough")
	assert.True(t, strings.HasPrefix(s.Ooda("policy", "check", "Bash", "uname"), "ask "))
	s.Ooda("approve", third.ID, "--always")
	assert.True(t, strings.HasPrefix(s.Ooda("policy", "check", "Bash", "uname"), "allow "))

	edit := s.question(state.ApproveTool)
	require.Contains(t, edit.Summary, "no.txt", "the saved rule answers the fourth call")
	assert.Contains(t, s.Ooda("show", edit.ID), "+No.")
	s.Ooda("halt")
	s.Ooda("reject", edit.ID, "Not that")
	s.permit("allow", "")
	s.Ooda("resume")

	assert.Equal(t, state.Merged, s.ended().Outcome)
	assert.Contains(t, s.heard(5), "Not that", "a no holds, whatever the settings allow later")
	assert.Equal(t, "one.txt", s.Git("diff", "--name-only", "HEAD^", "HEAD"))
	assert.Equal(t, "0.80", s.Status().Domains[state.Implementation].Confidence.String(), "refusing a call is no rejection")
}

func TestModesThatAskNobody(t *testing.T) {
	t.Parallel()
	s := newScene(t, "plan", e2etest.Shop(e2etest.Sound))
	s.assign(llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		switch r.Turn {
		case 2:
			s.permit("deny", "[[permissions.rules]]\ntool = \"*\"\naction = \"allow\"\n")
		case 3:
			s.permit("ask", "unanswered = \"deny\"\n")
		case 4:
			return llmtest.Say("I may not.")
		}
		return e2etest.WriteFile("new.txt", "New.\n")
	}))
	s.Ooda("run")
	assert.ElementsMatch(t, []string{"FileRead", "Grep", "Glob", "Finish", "GiveUp"}, s.model.Requests()[0].Tools)
	for i, why := range []string{"plan mode refuses", "deny mode refuses", "nobody can be asked"} {
		assert.Contains(t, s.heard(i+1), why)
	}
	assert.Equal(t, "it made no edit. I may not.", s.ended().Reason)
	s.nothingLanded()
}

func TestSetupAndCIWaitForAPerson(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	files := e2etest.Shop(e2etest.Sound)
	files["requirements.txt"] = "old\n"
	s := newScene(t, "allow", files)
	s.assign(llmtest.New(t,
		e2etest.WriteFile("requirements.txt", "new\n"), e2etest.WriteFile("cart.sh", e2etest.Broken), llmtest.Say("Done."),
		e2etest.WriteFile("cart.sh", e2etest.Sound), e2etest.WriteFile(".github/workflows/ci.yml", "on: push\n"),
	), "setup_command", `"exit 3"`)
	s.Up()

	stopped := s.change("setup has failed", func(c *state.TrackedChange) bool { return c.Wait.For == state.ForPerson })
	assert.Contains(t, stopped.Wait.Why, "setup_command")
	assert.Empty(t, s.model.Requests(), "nothing is spent on work that cannot be tested")
	s.Set("setup_command", `"cat requirements.txt"`)

	first := s.question(state.ApproveSetup)
	assert.Contains(t, s.Ooda("show", first.ID), "+new")
	s.Ooda("approve", first.ID)
	s.Ooda("approve", s.question(state.ApproveSetup).ID) // the manifest is the same, but it can run the rest

	push := s.question(state.ApprovePush)
	s.nothingLanded()
	s.Ooda("approve", push.ID)
	merge := s.question(state.ApproveMerge)
	assert.NotEmpty(t, s.Git("branch", "--list", "auto/*"))
	s.Ooda("approve", merge.ID)
	assert.Equal(t, state.Merged, s.ended().Outcome)
}

func TestAnOrdinaryFixAsksNothingAfterInit(t *testing.T) {
	t.Parallel()
	testenv.NeedLong(t)
	s := newScene(t, "", gittest.Files{
		"go.mod":       "module shop\n\ngo 1.22\n",
		"cart.go":      "package shop\n\nfunc Total(a, b int) int { return a - b }\n",
		"cart_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif Total(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n",
	})
	s.Ooda("init")
	s.assign(llmtest.New(t,
		llmtest.Use("Grep", `{"pattern": "func Total"}`), e2etest.Bash("grep -rn Total . | head -20 && git log --oneline -3"), read("cart.go"),
		llmtest.Use("FileEdit", map[string]string{"file_path": "cart.go", "old_string": "a - b", "new_string": "a+b"}),
		e2etest.Bash("go test -run TestTotal ./... 2>&1 | tail -5"), e2etest.Bash("gofmt -w cart.go && git diff"),
	), "test_command", `"go test ./..."`, "sandbox.env", list("GOCACHE="+goCache(t)))
	s.Ooda("run")
	require.Empty(t, s.Status().Approvals)
	assert.Contains(t, s.heard(5), "ok ")
	assert.Contains(t, s.Read("cart.go"), "a + b")
}

func TestTheReferenceMCPServerIsCalledThroughThePermissions(t *testing.T) {
	t.Parallel()
	server := os.Getenv("OODA_TEST_MCP_SERVER")
	if server == "" {
		t.Skip("set OODA_TEST_MCP_SERVER to the protocol's reference server, as .ci/run does")
	}
	s := newScene(t, "", e2etest.Shop(e2etest.Sound))
	s.permit("auto", "[[permissions.rules]]\ntool = \"mcp__all__echo\"\npattern = \"*private*\"\naction = \"deny\"\n"+
		"[mcp_servers.all]\ncommand = \""+server+"\"\n")
	s.assign(llmtest.New(t, llmtest.Use("mcp__all__echo", `{"message": "private"}`), llmtest.Use("mcp__all__echo", `{"message": "hello"}`)))
	s.Up()
	call := s.question(state.ApproveTool)
	assert.Contains(t, call.Summary, `mcp__all__echo {"message":"hello"}`)
	s.Ooda("approve", call.ID)
	s.ended()
	assert.Contains(t, s.model.Requests()[0].Tools, "mcp__all__echo")
	assert.Contains(t, s.heard(1), "Refused")
	assert.Equal(t, "Echo: hello", s.heard(2))
}
