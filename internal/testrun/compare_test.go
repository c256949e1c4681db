package testrun_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

// ran makes a result of words: +a passed, -a failed, ~a was skipped, and !p is a unit "p." that did not load.
// A lone ! is a failure with no name.
func ran(words string) testrun.Result {
	r := testrun.Result{Verdict: state.Green}
	for word := range strings.FieldsSeq(words) {
		test := testrun.Test{Name: word[1:], Outcome: map[byte]testrun.Outcome{'+': testrun.Passed, '~': testrun.Skipped}[word[0]]}
		if test.Outcome == "" {
			test.Outcome, r.Verdict = testrun.Failed, state.Red
		}
		if word == "!" {
			test.Name, test.Kind = "!", testrun.Suite
		} else if word[0] == '!' {
			test.Kind, test.Covers = testrun.Build, test.Name+"."
		}
		r.Tests = append(r.Tests, test)
	}
	slices.SortFunc(r.Tests, func(a, b testrun.Test) int { return strings.Compare(a.Name, b.Name) })
	return r
}

func inWords(c testrun.Comparison) string {
	var words []string
	lists := [][]string{c.NewFailures, c.StillFailing, c.Mended, c.LostNames(), testrun.Comparison{Lost: c.Unreached}.LostNames()}
	for i, label := range []string{"new", "still", "mended", "lost", "unreached"} {
		if len(lists[i]) > 0 {
			words = append(words, label+" "+strings.Join(lists[i], " "))
		}
	}
	return strings.Join(words, ", ")
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct{ earlier, base, head, want string }{
		"a test is added":          {"", "+a", "+a +b", ""},
		"one of each":              {"", "-a -b +c", "+a -b -c", "new c, still b, mended a"},
		"added failing":            {"", "-a", "-a -b", "new b, still a"},
		"skipped, and one added":   {"", "-a +b", "~a +b +c", "lost a"},
		"renamed":                  {"", "+a", "+b", "lost a"},
		"always skipped":           {"", "~a +b", "+b", ""},
		"counts vanish":            {"", "+a", "", "lost a"},
		"behind a mended one":      {"", "-a", "+a -b", "still b, mended a"},
		"behind a new failure":     {"", "+a -b", "-a", "new a, unreached b"},
		"no names, mended":         {"", "!", "", "mended !"},
		"no names, broken":         {"", "", "!", "new !"},
		"no names, still red":      {"", "!", "!", "still !"},
		"names appear":             {"", "!", "-a", "still a, mended !"},
		"names vanish":             {"", "+a -b", "!", "new !, unreached b a"},
		"the linter is next":       {"", "-a", "+a !", "still !, mended a"},
		"loads, still red":         {"", "!p", "-p.a", "still p.a, mended p"},
		"no longer loads":          {"", "-a +p.a", "+a !p", "new p, mended a, unreached p.a"},
		"what did not load went":   {"", "+a !p", "+a", "lost p"},
		"loads, with a test less":  {"+p.a +p.b", "!p", "+p.a", "mended p, lost p.b"},
		"skips a later suite":      {"+a +b", "-a", "+a ~b", "mended a, lost b"},
		"removed before the base":  {"+a +b", "-a", "+a", "mended a"},
		"hidden, and then removed": {"-b", "-a", "+a", "mended a, lost b"},
	} {
		assert.Equal(t, c.want, inWords(testrun.Compare(ran(c.base), ran(c.head), ran(c.earlier).Tests)), name)
	}
}

func TestAFlakyTestCountsAsPassedButMakesNothingGreen(t *testing.T) {
	partly := ran("-a -b").WithFlaky([]string{"a"})
	assert.Equal(t, [][]string{{"a"}, {"b"}}, [][]string{partly.Flaky, partly.Failing()})
	assert.Equal(t, state.Unknown, ran("-a +b").WithFlaky([]string{"a"}).Verdict)
}

func TestWhatARunSaysOfAnotherRunsFailure(t *testing.T) {
	failure := func(run string) testrun.Failure { return testrun.Failure{Test: ran(run).Tests[0]} }
	named := func(name string) testrun.Failure {
		return testrun.Failure{Test: testrun.Test{Name: name, Kind: testrun.Suite}}
	}
	for name, c := range map[string]struct {
		failure testrun.Failure
		run     testrun.Result
		want    search.Outcome
	}{
		"a test passes":               {failure("-a"), ran("+a -b"), search.Passed},
		"a test fails":                {failure("-a"), ran("-a"), search.Failed},
		"a test is skipped":           {failure("-a"), ran("~a +b"), search.Absent},
		"a test is not there":         {failure("-a"), ran("-b"), search.Absent},
		"a test may be hidden":        {failure("-a"), ran("!p +b"), search.Blocked},
		"no setup, no test":           {failure("-a"), testrun.SetupFailed("no", ""), search.Blocked},
		"a file loads":                {failure("!p"), ran("-p.a"), search.Passed},
		"the command passes":          {failure("!"), ran("+a"), search.Passed},
		"another failure comes first": {failure("!"), ran("-a"), search.Blocked},
		"setup fails":                 {named(search.Setup), testrun.SetupFailed("no", ""), search.Failed},
		"setup passes":                {named(search.Setup), testrun.NothingRun(), search.Passed},
		"nothing could be fetched":    {named(search.Setup), testrun.Unknown("no"), search.Blocked},
		"the tests finish":            {named(search.TimeLimit), ran("-a"), search.Passed},
		"quick, as nothing builds":    {named(search.TimeLimit), ran("!p"), search.Blocked},
	} {
		assert.Equal(t, c.want, c.run.Outcome(c.failure), name)
	}
}

func TestOneCompileErrorIsOneCause(t *testing.T) {
	assert.Equal(t, 2, testrun.Causes([]string{"a [build failed]", "b [build failed]", "c.TestC"}))
	assert.Equal(t, 1, testrun.Causes([]string{"c.TestC"}))
}
