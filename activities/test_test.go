package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testrun"
)

func tap(output string) testrun.Result {
	r := testrun.NewReader(testrun.Options{})
	_, _ = r.Output().Write([]byte(output))
	_, _ = r.Reports().Write([]byte("\x1edone\n"))
	return r.Result(testrun.Exit{})
}

func TestAChangeIsJudgedTestByTest(t *testing.T) {
	s := &stepEnv{cfg: config.Default(), ProjectEnv: &ProjectEnv{home: store.Home(t.TempDir())}}
	s.cfg.Safety.EnableAutoMerge = true
	const base = "not ok 1 bug\nok 2 other\n"
	for name, c := range map[string]struct {
		base, head, refusal string
		reasons             []string
	}{
		"mended":                  {base, "ok 1 bug\nok 2 other\n", "", nil},
		"skipped, with one added": {base, "ok 1 bug # SKIP\nok 2 other\nok 3 trivial\n", "", []string{"Tests that ran before are skipped or gone: bug."}},
		"one traded for another":  {base, "ok 1 bug\nnot ok 2 other\n", "it makes tests fail: other", nil},
		"no progress":             {base, base, "it mends none of the failing tests", nil},
		"an old one comes out":    {"not ok 1 bug\n", "ok 1 bug\nnot ok 2 other\n", "", []string{"Tests that were red before are still red."}},
		"no test, as before":      {"1..0\n", "1..0\n", "", []string{"No test ran, so nothing checked the change."}},
		"cut short":               {base, "1..2\nok 1 bug\n", "the tests no longer run: The test command passes, but its TAP", nil},
	} {
		head := tap(c.head)
		comparison := testrun.Compare(tap(c.base), head, nil)
		why := failureOf(head, comparison, true)
		if c.refusal != "" {
			assert.Contains(t, why, c.refusal, name)
			continue
		}
		assert.Empty(t, why, name)
		change := state.Change{ID: "c1", Proof: proofOf(state.Version{Head: name}, head, comparison)}
		require.NoError(t, s.keepLostTests(change.ID, change.Proof, comparison))
		assert.Equal(t, c.reasons, s.reviewReasons(change, draft{}), name)
	}
}
