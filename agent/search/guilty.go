package search

import "slices"

// Holding is a run in which some packages of a group kept their old versions, and the others took their new ones.
type Holding[P comparable] struct {
	Held   []P
	Passed bool // a run that could not be made has not
	// Dragged did not take their new versions either, since those need one that was held.
	Dragged []P
}

// Guilty finds the packages of a group that must keep their old versions, given that a run fails with
// none held and passes with all. It returns the fewest so far with which one has passed, and those to
// hold in the next run, or nil at the end. One guilty package among n takes about log2(n)+1 runs.
func Guilty[P comparable](group []P, tried []Holding[P]) (guilty, next []P) {
	g := guiltSearch[P]{tried: tried, fewest: group}
	for seen := map[P]bool{}; ; {
		g.narrow()
		if g.next != nil || !g.followDragged(seen) {
			return g.fewest, g.next
		}
	}
}

type guiltSearch[P comparable] struct {
	tried  []Holding[P]
	fewest []P
	next   []P // the first run that was asked for and is not among those tried
}

// pass returns the run that passed with some packages held, or nil. It outweighs any failures, which may be chance.
func (g *guiltSearch[P]) pass(held []P) *Holding[P] {
	known := len(held) == 0
	for i, run := range g.tried {
		if !sameSet(run.Held, held) {
			continue
		}
		if known = true; run.Passed {
			return &g.tried[i]
		}
	}
	if !known && g.next == nil {
		g.next = held
	}
	return nil
}

func (g *guiltSearch[P]) suffices(held []P) bool {
	ok := g.next == nil && len(held) > 0 && g.pass(held) != nil
	if ok {
		g.fewest = held
	}
	return ok
}

// narrow bisects for the last package that must be held, then for the last before that, and so on.
func (g *guiltSearch[P]) narrow() {
	var found []P
	for rest := g.fewest; len(rest) > 0 && !g.suffices(found); {
		fails, passes := 0, len(rest)
		for passes-fails > 1 {
			if middle := (fails + passes) / 2; g.suffices(slices.Concat(rest[:middle], found)) {
				passes = middle
			} else {
				fails = middle
			}
		}
		found, rest = slices.Concat(rest[passes-1:passes], found), rest[:passes-1]
	}
	// Some may have been needed only because a mix of old and new versions fails.
	if slices.ContainsFunc(g.fewest, func(p P) bool { return g.suffices([]P{p}) }) {
		return
	}
	for dropped := true; dropped; {
		dropped = slices.ContainsFunc(g.fewest, func(p P) bool { return g.suffices(without(g.fewest, p)) })
	}
}

// followDragged reports whether a package was held only for what it drags back with it, and puts those in its place.
func (g *guiltSearch[P]) followDragged(seen map[P]bool) bool {
	run := g.pass(g.fewest)
	if run == nil || len(run.Dragged) == 0 {
		return false
	}
	for _, p := range g.fewest {
		others := slices.Concat(without(g.fewest, p), run.Dragged)
		if seen[p] {
			continue
		}
		if instead := g.pass(others); instead != nil && !slices.Contains(instead.Dragged, p) {
			seen[p], g.fewest = true, others
			return true
		}
	}
	return false
}

func without[P comparable](all []P, p P) []P {
	return slices.DeleteFunc(slices.Clone(all), func(other P) bool { return other == p })
}

func sameSet[P comparable](a, b []P) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(p P) bool { return !slices.Contains(b, p) })
}
