package testrun

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// failing is a run with 8 old failures and 3 new ones, each with an output of about size bytes.
func failing(size int) (r Result, fresh []string) {
	for i := range 11 {
		name := fmt.Sprint("a_old_", i)
		if i >= 8 {
			name = fmt.Sprint("z_new_", i)
			fresh = append(fresh, name)
		}
		test := Test{Name: name, Outcome: Failed}
		r.Tests = append(r.Tests, test)
		r.Failures = append(r.Failures, Failure{Test: test, Output: "start of " + name + strings.Repeat(".", size) + "end of " + name})
	}
	slices.SortFunc(r.Tests, inOrder)
	return r, fresh
}

func TestNewFailuresComeFirstAndNoneIsCutForAnOldOne(t *testing.T) {
	r, fresh := failing(900)
	text := r.Explain(6000, fresh)
	assert.LessOrEqual(t, len(text), 6000)
	assert.Less(t, strings.Index(text, "end of z_new_10"), strings.Index(text, "a_old"))
	for _, name := range fresh {
		assert.Contains(t, text, r.Failures.Named(name).Output)
	}
	assert.NotContains(t, text, "…")
	assert.Regexp(t, `Also failing: a_old_\d, .*a_old_7$`, text)
}

func TestLongFailuresKeepBothEnds(t *testing.T) {
	r, fresh := failing(5000)
	text := r.Explain(6000, fresh)
	assert.LessOrEqual(t, len(text), 6000)
	for _, name := range fresh {
		assert.Contains(t, text, "start of "+name)
		assert.Contains(t, text, "end of "+name)
	}
	assert.NotContains(t, text, "FAIL a_old")
}

func TestOneTest(t *testing.T) {
	failed := Failures{{Test: Test{Name: "shop.TestTotal"}, Runner: "go", Selector: "TestTotal", Package: "shop"}}
	assert.Equal(t, `go test shop '-run=^(TestTotal)$'`, failed.OneTest("go test ./..."))
	assert.Equal(t, "python -m pytest -k NAME", Failures{}.OneTest("python -m pytest"))
	assert.Empty(t, Failures{}.OneTest("npm test"))
	assert.Empty(t, failed.OneTest("make test"))
}
