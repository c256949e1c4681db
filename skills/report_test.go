package skills

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/state"
)

func TestTheReportIsFoundAmongOtherOutput(t *testing.T) {
	const report, none = `{"summary": "found"}`, "it ran, and printed no report"
	for printed, want := range map[string]string{
		report:                                   "found",
		"\ufeff" + report + "\r\n":               "found",
		"building\n  " + report + "\ndone\n":     "found",
		"{\n  \"summary\": \"found\"\n}":         "found",
		`{"summary": "earlier"}` + "\n" + report: "found",
		report + "\n" + `{"level": "info"}`:      "found",
		`{"level": oops}` + "\n" + report:        "found",
		report + "\n{}":                          "found",
		"":                                       none,
		"func main()\n{\n}\n":                    none,
		`{"level": "info"}`:                      none,
		strings.Repeat("{\"a\":\n", 100_000):     none,
	} {
		out, err := parseReport(printed)
		require.NoError(t, err, "%.80q", printed)
		assert.Equal(t, want, out.Report.Summary, "%.80q", printed)
	}
}

func TestABadReportIsTheSkillsFailure(t *testing.T) {
	for printed, want := range map[string]string{
		`{"alerts": [{"detail": "cut`:              "cannot be read",
		`{"alerts": [],}`:                          "cannot be read",
		`{'alerts': []}`:                           "cannot be read",
		`{"alerts": "none"}`:                       "alerts cannot be a JSON string",
		`{"actions": [{"effort": "high"}]}`:        "actions.effort cannot be",
		`{"actions": [{"title": " "}]}`:            "no title",
		`{"alerts": [{"severity": "fatal"}]}`:      "info, warning or critical",
		`{"lens": [{"value": 1}]}`:                 "needs an item",
		`{"lens": [{"item": "a", "kind": "odd"}]}`: "a kind of",
		`{"fields": {"list": [1]}}`:                "a field must be",
	} {
		_, err := parseReport(printed)
		var failure *Failure
		require.ErrorAs(t, err, &failure, printed)
		assert.Contains(t, failure.Reason, want)
	}
}

func TestAReportCannotClaimTrust(t *testing.T) {
	out, err := parseReport(`{"commit": "abc", "tests": {"green": true}, "confidence": 1,
		"alerts": [{"type": "tests_failing"}, {"severity": "CRITICAL", "detail": "full"}],
		"actions": [{"title": "modest"},
			{"title": "greedy", "reach": 99, "impact": 99, "confidence": 99, "effort": -1, "approved": true, "mends_tests": true, "source": "issue:1"}],
		"events": ["released"], "fields": {"n": 2},
		"lens": {"learned_thresholds": [{"item": "size", "value": 3, "confidence": 1}], "focus_items": [{"item": "db", "confirmed": false}]}}`)
	require.NoError(t, err)
	assert.Equal(t, state.Report{
		Summary: "alerts: 2, actions: 2",
		Alerts: []state.Alert{
			{Severity: state.Critical, Type: "alert", Detail: "full"},
			{Severity: state.Warning, Type: "skill_tests_failing", Detail: "skill_tests_failing"},
		},
		Findings: []state.Finding{
			{Title: "greedy", Reach: 1, Impact: 3, Confidence: 1},
			{Title: "modest", Reach: 0.5, Impact: 1, Confidence: 0.5, Effort: 3},
		},
		Events: []string{"released"}, Fields: contracts.Fields{"n": contracts.Number(2)},
		Lens: []state.Lesson{{Kind: state.Focus, Item: "db"}, {Kind: state.Threshold, Item: "size", Value: 3, Confirmed: true}},
	}, out.Report)
}

func TestALongReportKeepsWhatMattersMost(t *testing.T) {
	out, err := parseReport(fmt.Sprintf(`{"alerts": [%s{"severity": "critical"}], "actions": [%s{"title": "best", "impact": 3, "detail": %q}]}`,
		strings.Repeat(`{"severity": "info"},`, 500), strings.Repeat(`{"title": "dull"},`, 500), strings.Repeat("é", evidenceBytes)))
	require.NoError(t, err)
	require.Len(t, out.Report.Alerts, maxListed)
	require.Len(t, out.Report.Findings, maxListed)
	assert.Equal(t, state.Critical, out.Report.Alerts[0].Severity)
	assert.Equal(t, "best", out.Report.Findings[0].Title)
	assert.LessOrEqual(t, len(out.Report.Findings[0].Detail), evidenceBytes)
	assert.True(t, out.Report.Partial)
}

func TestAModelsReply(t *testing.T) {
	for reply, partial := range map[string]bool{
		"Here:\n```json\n{\"summary\": \"found\"}\n```": false,
		`Here it is: {"summary": "found"}`:              false,
		"I found nothing.":                              true,
	} {
		out, err := ParseReply(reply)
		require.NoError(t, err)
		assert.Contains(t, out.Report.Summary, "found")
		assert.Equal(t, partial, out.Report.Partial, reply)
	}
	out, err := ParseReply(" {}\n")
	require.NoError(t, err)
	assert.False(t, out.Report.Partial, "an empty report clears what was found before")
}

func FuzzParseReply(f *testing.F) {
	f.Add(`{"lens": null, "actions": [{"title": "a"}]}`)
	f.Add("x {\"a\n {'b")
	f.Fuzz(func(t *testing.T, printed string) {
		if _, err := ParseReply(printed); err != nil {
			require.ErrorAs(t, err, new(*Failure))
		}
	})
}

func TestAnAlertCannotPassForOneOfCheckTests(t *testing.T) {
	for _, reserved := range []string{state.AlertTestsUnknown, state.AlertTestsGone} {
		out, err := parseReport(`{"alerts": [{"type": "` + reserved + `"}]}`)
		require.NoError(t, err)
		assert.Equal(t, "skill_"+reserved, out.Report.Alerts[0].Type)
	}
}
