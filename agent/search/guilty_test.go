package search_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/search"
)

// findGuilty searches a group of packages, each named by a letter. Holding a key of drags holds its value too.
func findGuilty(t *testing.T, group string, drags map[rune]rune, passes func(old func(rune) bool) bool) (guilty string, runs int) {
	var tried []search.Holding[rune]
	for {
		found, next := search.Guilty([]rune(group), tried)
		if next == nil {
			return string(found), len(tried)
		}
		run := search.Holding[rune]{Held: next}
		for _, p := range next {
			if dragged, ok := drags[p]; ok && !slices.Contains(next, dragged) {
				run.Dragged = append(run.Dragged, dragged)
			}
		}
		run.Passed = passes(func(p rune) bool { return slices.Contains(run.Held, p) || slices.Contains(run.Dragged, p) })
		tried = append(tried, run)
		require.Less(t, len(tried), 50)
	}
}

func TestAnyOneOrTwoGuiltyPackagesAreFound(t *testing.T) {
	const group = "abcdefghijklmnop"
	for _, first := range group {
		guilty, runs := findGuilty(t, group, nil, func(old func(rune) bool) bool { return old(first) })
		assert.Equal(t, string(first), guilty)
		assert.LessOrEqual(t, runs, 5)
		for _, second := range group[strings.IndexRune(group, first)+1:] {
			guilty, _ = findGuilty(t, group, nil, func(old func(rune) bool) bool { return old(first) && old(second) })
			assert.Equal(t, string(first)+string(second), guilty)
		}
	}
}

func TestWhichPackagesAreGuilty(t *testing.T) {
	for name, c := range map[string]struct {
		drags  map[rune]rune
		passes func(old func(rune) bool) bool
		guilty string
	}{
		"two that clash need one held":   {nil, func(old func(rune) bool) bool { return old('c') || old('f') }, "c"},
		"two that only move together":    {nil, func(old func(rune) bool) bool { return old('c') && old('a') == old('g') }, "c"},
		"all of them":                    {nil, func(func(rune) bool) bool { return false }, "abcdefgh"},
		"one that drags the guilty back": {map[rune]rune{'b': 'g'}, func(old func(rune) bool) bool { return old('g') }, "g"},
		"the guilty drags another back":  {map[rune]rune{'b': 'g'}, func(old func(rune) bool) bool { return old('b') }, "b"},
		"each drags the other back":      {map[rune]rune{'b': 'g', 'g': 'b'}, func(old func(rune) bool) bool { return old('g') }, "b"},
	} {
		guilty, _ := findGuilty(t, "abcdefgh", c.drags, c.passes)
		assert.Equal(t, c.guilty, guilty, name)
	}
}
