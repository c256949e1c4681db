package checktests

import (
	"slices"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

const (
	flakyPrefix = "flaky: "
	// maxFlaky is the most that one run teaches. Many at once share an outside cause.
	maxFlaky = 10
)

// split sorts the failures into the broken and those that the lens holds as
// flaky. Nothing is excused beside a critical alert or a run that ended early.
func (m Memory) split(lens state.Lens) (broken, excused []string) {
	whole := !m.Critical && !m.Result.Stopped && !m.Result.BuildFailed()
	for _, name := range m.Result.Failing() {
		item, _ := lens.Find(state.Signal, flakyPrefix+name)
		if item.Applies() && whole {
			excused = append(excused, name)
		} else {
			broken = append(broken, name)
		}
	}
	return broken, excused
}

// lessons confirms each test that failed and then passed, and disconfirms each
// that has failed outright in two runs in a row, so that a real break surfaces.
func lessons(lens state.Lens, last, now testrun.Result) (learned []state.Lesson) {
	for _, name := range now.Flaky {
		if name != testrun.Unnamed && len(now.Flaky) <= maxFlaky {
			learned = append(learned, state.Lesson{Kind: state.Signal, Item: flakyPrefix + name, Confirmed: true})
		}
	}
	failedBefore := last.Failing()
	for _, name := range now.Failing() {
		if _, known := lens.Find(state.Signal, flakyPrefix+name); known && slices.Contains(failedBefore, name) {
			learned = append(learned, state.Lesson{Kind: state.Signal, Item: flakyPrefix + name})
		}
	}
	return learned
}
