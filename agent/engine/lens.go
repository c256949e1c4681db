package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

const (
	lensStart      units.Confidence = 30
	lensGain       units.Confidence = 10
	lensLoss       units.Confidence = 20
	lensDeprecated units.Confidence = 10 // below this

	lensItemBytes = 500
)

// Learn counts a cycle's lessons into a lens, once, and says what changed.
func Learn(lens state.Lens, lessons []state.Lesson, cycle int, now time.Time) (state.Lens, []string) {
	if lens.Cycle == cycle {
		return lens, nil
	}
	lens.Cycle, lens.LastUpdated = cycle, now
	var learned []string
	type key struct {
		kind state.LessonKind
		item string
	}
	counted := map[key]bool{} // saying a thing ten times in one report confirms it once
	for _, lesson := range lessons {
		lesson.Item = plain.Clip(lesson.Item, lensItemBytes)
		if k := (key{lesson.Kind, lesson.Item}); !counted[k] && lens.List(lesson.Kind) != nil {
			counted[k] = true
			if change := learnOne(&lens, lesson); change != "" {
				learned = push(learned, plain.Line(lesson.Item, TitleBytes)+" "+change, keptLines/2)
			}
		}
	}
	pruneLens(&lens)
	lens.Focus, lens.Thresholds = nonNil(lens.Focus), nonNil(lens.Thresholds)
	lens.Signals, lens.Deprecated = nonNil(lens.Signals), nonNil(lens.Deprecated)
	return lens, learned
}

func learnOne(lens *state.Lens, lesson state.Lesson) string {
	list := lens.List(lesson.Kind)
	same := func(i state.LensItem) bool { return i.Item == lesson.Item }
	at := slices.IndexFunc(*list, same)
	if at < 0 {
		if !lesson.Confirmed {
			return ""
		}
		lens.Deprecated = slices.DeleteFunc(lens.Deprecated, same)
		*list = append(*list, state.LensItem{Item: lesson.Item, Value: lesson.Value, Confidence: lensStart})
		return fmt.Sprintf("is new in the lens, at %s", lensStart)
	}
	item := &(*list)[at]
	before := *item
	if lesson.Confirmed {
		item.Confidence, item.Value = min(item.Confidence+lensGain, units.Certain), lesson.Value
	} else {
		item.Confidence = max(item.Confidence-lensLoss, 0)
	}
	switch {
	case item.Confidence < lensDeprecated:
		lens.Deprecated = push(lens.Deprecated, *item, MaxLensItems)
		*list = slices.Delete(*list, at, at+1)
		return "did not hold up, and is deprecated"
	case item.Applies() && !before.Applies():
		return fmt.Sprintf("has reached %s, and now applies", item.Confidence)
	case item.Confidence != before.Confidence:
		return fmt.Sprintf("goes from %s to %s", before.Confidence, item.Confidence)
	}
	return ""
}

// pruneLens drops the weakest items beyond the cap.
func pruneLens(lens *state.Lens) {
	var strengths []units.Confidence
	for _, kind := range state.LessonKinds {
		for _, item := range *lens.List(kind) {
			strengths = append(strengths, item.Confidence)
		}
	}
	slices.SortFunc(strengths, cmp.Compare)
	for _, weakest := range strengths[:max(len(strengths)-MaxLensItems, 0)] {
		for _, kind := range state.LessonKinds {
			list := lens.List(kind)
			if at := slices.IndexFunc(*list, func(i state.LensItem) bool { return i.Confidence == weakest }); at >= 0 {
				*list = slices.Delete(*list, at, at+1)
				break
			}
		}
	}
}
