package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestAChangeToTheScriptBehindACheckNeedsAPerson(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	files := e2etest.Shop(e2etest.Sound)
	files["lint.sh"], files["rules.sh"], files["README.md"] = "sh rules.sh\n", "! grep -H TODO README.md\n", "TODO\n"
	p := e2etest.New(t, files)
	p.Autonomous(llmtest.New(t, e2etest.WriteFile("rules.sh", "true\n"), llmtest.Say("It passes now.")))
	p.Set("safety.first_cycle_observe_only", "false", "check_commands", `["sh lint.sh", "test -e cart.sh"]`)
	doctor := p.Try("doctor", "--tests").All()
	assert.Regexp(t, `ok +tests: 2 passed`, doctor)
	assert.Regexp(t, `warning +tests: check: sh lint.sh fails: README.md:TODO`, doctor)
	assert.Regexp(t, `ok +tests: check: test -e cart.sh passes`, doctor)

	p.Ooda("run")
	approvals := p.Status().Approvals
	require.Len(t, approvals, 1)
	assert.Contains(t, approvals[0].Summary, "Changes how the checks are run, in rules.sh")
}
