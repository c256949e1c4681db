package testrun_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

type names = []string

func ran(passed int, failing ...string) testrun.Result {
	return testrun.Result{Failing: failing, Counts: state.Tests{Green: len(failing) == 0, Counted: true, Passed: passed, Failed: len(failing)}}
}

func TestCompare(t *testing.T) {
	unnamed := names{testrun.Unnamed}
	bareGreen, bareRed := testrun.Result{Counts: state.Tests{Green: true}}, testrun.Result{Incomplete: true}
	unbuilt := testrun.Result{Failing: names{"p [build failed]"}, BuildFailed: true, Unbuilt: names{"p."}}
	hung := testrun.Result{Setup: "timed out", Incomplete: true}
	lintRed := testrun.Result{Incomplete: true, Counts: state.Tests{Counted: true, Passed: 3}}
	type want = testrun.Comparison
	for name, c := range map[string]struct {
		base, head testrun.Result
		want       want
	}{
		"green stays green":     {ran(3), ran(4), want{}},
		"one of each":           {ran(1, "a", "b"), ran(1, "b", "c"), want{NewFailures: names{"c"}, Mended: names{"a"}, StillFailing: names{"b"}}},
		"mended by deletion":    {ran(2, "a"), ran(2), want{Mended: names{"a"}, FewerTests: true}},
		"counts vanish":         {ran(2), bareGreen, want{FewerTests: true}},
		"no names, mended":      {bareRed, bareGreen, want{Mended: unnamed}},
		"no names, broken":      {bareGreen, bareRed, want{NewFailures: unnamed}},
		"no names, still red":   {bareRed, bareRed, want{StillFailing: unnamed}},
		"names appear":          {bareRed, ran(1, "a"), want{StillFailing: names{"a"}}},
		"names vanish":          {ran(1, "a"), bareRed, want{NewFailures: unnamed}},
		"compiles, still red":   {unbuilt, ran(1, "p.A"), want{Mended: unbuilt.Failing, StillFailing: names{"p.A"}}},
		"compiles, breaks more": {unbuilt, ran(1, "q.A"), want{Mended: unbuilt.Failing, NewFailures: names{"q.A"}}},
		"no longer compiles":    {ran(1, "p.A"), unbuilt, want{NewFailures: unbuilt.Failing}},
		"hangs":                 {ran(1, "a"), hung, want{NewFailures: unnamed}},
		"the linter is next":    {ran(2, "a"), lintRed, want{Mended: names{"a"}, StillFailing: unnamed}},
		"the linter was red":    {lintRed, ran(2, "a"), want{NewFailures: names{"a"}}},
	} {
		assert.Equal(t, c.want, testrun.Compare(c.base, c.head), name)
	}
}

func TestSettle(t *testing.T) {
	first := ran(1, "a", "b")
	assert.Equal(t, names{"a", "b"}, testrun.Settle(first, ran(3)).Flaky)
	partly := testrun.Settle(first, ran(2, "b"))
	assert.Equal(t, []names{{"a"}, {"b"}}, []names{partly.Flaky, partly.Failing})
	assert.Equal(t, first, testrun.Settle(first, testrun.Result{Incomplete: true}), "a crash clears nothing")
	assert.Equal(t, names{testrun.Unnamed}, testrun.Settle(testrun.Result{Incomplete: true}, ran(1)).Flaky)
}
