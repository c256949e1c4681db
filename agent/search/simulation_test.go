package search_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

// randomWorld makes a history whose head fails its first run. The docs list these shares.
func randomWorld(random *rand.Rand) *world {
	chance := func(share float64) bool { return random.Float64() < share }
	w := newWorld(8 + random.IntN(121))
	w.random, w.noFilter = random, chance(0.2)
	w.whole, w.alone = time.Duration(10+random.IntN(51))*time.Second, time.Duration(1+random.IntN(4))*time.Second
	if chance(0.2) {
		w.green = ""
	}
	culprits := 1
	if chance(0.2) {
		culprits = 0
	} else if chance(0.25) {
		culprits = 2
	}
	for i := range 3 {
		b := sound(fmt.Sprint("test", i))
		if i < culprits {
			b.breaks, b.company = 1+random.IntN(w.head), chance(0.15)
			if chance(0.1) {
				b.added = 1 + random.IntN(b.breaks)
			}
		}
		if chance(0.3) {
			b.rate = 0.05 + 0.45*random.Float64()
		}
		if chance(0.1) {
			b.needy = random.IntN(w.head)
		}
		w.tests = append(w.tests, b)
	}
	if chance(0.3) {
		for range 1 + random.IntN(3) {
			from := 1 + random.IntN(w.head-1)
			for commit := from; commit < min(from+1+random.IntN(5), w.head); commit++ {
				w.unbuilt[commit] = true
			}
		}
	}
	if chance(0.2) {
		w.down = max(0, time.Duration(random.IntN(180)-60)*time.Second)
		w.up = w.down + time.Duration(10+random.IntN(1200))*time.Second
	}
	return w
}

func (w *world) culprits() (commits []int) {
	for _, b := range w.tests {
		if b.breaks != never {
			commits = append(commits, b.breaks)
		}
	}
	return commits
}

// score counts histories.
type score struct {
	histories, withCulprit int
	innocent, found        int
	wrongSuspect           int // a suspect or a range that holds no culprit
	runs                   int
}

// add takes the blames of each search of one history. The last must name every culprit.
func (s *score) add(w *world, searches ...[]state.Blame) {
	guilty := func(commit string) bool { return slices.Contains(w.culprits(), number(commit)) }
	wrong := func(proven bool) bool {
		return slices.ContainsFunc(slices.Concat(searches...), func(b state.Blame) bool {
			return (b.Kind == state.Culprit) == proven && !slices.ContainsFunc(b.Commits, guilty)
		})
	}
	missed := func(culprit int) bool {
		return !slices.ContainsFunc(searches[len(searches)-1], func(b state.Blame) bool {
			// A range counts only if nothing in it but its newest commit builds.
			narrowest := b.Kind == state.Range && !slices.ContainsFunc(b.Commits[1:], func(commit string) bool { return !w.unbuilt[number(commit)] })
			return (b.Kind == state.Culprit || narrowest) && slices.Contains(b.Commits, id(culprit))
		})
	}
	count := func(counter *int, holds bool) {
		if holds {
			*counter++
		}
	}
	s.histories++
	count(&s.innocent, wrong(true))
	count(&s.wrongSuspect, wrong(false))
	count(&s.withCulprit, len(w.culprits()) > 0)
	count(&s.found, len(w.culprits()) > 0 && !slices.ContainsFunc(w.culprits(), missed))
}

func (s score) String() string {
	return fmt.Sprintf("%d histories: an innocent culprit in %d, a wrong suspect or range in %d; every true culprit in %d of %d (%.1f%%); %.1f runs each",
		s.histories, s.innocent, s.wrongSuspect, s.found, s.withCulprit, 100*float64(s.found)/float64(s.withCulprit), float64(s.runs)/float64(s.histories))
}

// bisect is `git bisect run` with the whole suite: commit 0 is good, the head is bad, and one that does not build is skipped.
func (w *world) bisect() (blame []state.Blame, runs int) {
	good, bad := 0, w.head
	for skipped := map[int]bool{}; ; runs++ {
		var left []int
		for commit := good + 1; commit < bad; commit++ {
			if !skipped[commit] {
				left = append(left, commit)
			}
		}
		if len(left) == 0 {
			break
		}
		switch commit := left[len(left)/2]; {
		case w.run(search.Step{Commit: id(commit)}, nil).Green:
			good = commit
		case w.unbuilt[commit]:
			skipped[commit] = true
		default:
			bad = commit
		}
	}
	b := state.Blame{Kind: state.Culprit}
	for commit := bad; commit > good; commit-- {
		b.Commits = append(b.Commits, id(commit))
	}
	if len(b.Commits) > 1 {
		b.Kind = state.Range
	}
	return []state.Blame{b}, runs
}

// firstCulprit reports whether a blame names any of a history's culprits, which is all that one bisection can do.
func (w *world) firstCulprit(b state.Blame) bool {
	return slices.ContainsFunc(w.culprits(), func(commit int) bool { return slices.Contains(b.Commits, id(commit)) })
}

func TestNobodyInnocentIsBlamed(t *testing.T) {
	each := 100
	if os.Getenv("OODA_TEST_LONG") != "" {
		each = 1000
	}
	var ours, first, plain score
	plainAny := 0
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 15))
		for made := 0; made < each; {
			w := randomWorld(random)
			other := *w
			c, failed := w.search()
			if !failed {
				continue
			}
			made++
			blames := [][]state.Blame{c.Blames}
			first.add(w, blames...)
			first.runs += len(w.trials)
			// An unknown head, or a search that an outage ended, is tried again at the next cycles.
			for w.searches < 3 && (c.Verdict == state.Unknown || c.Interrupted) {
				w.clock += 30 * time.Minute
				c, _ = w.search()
				blames = append(blames, c.Blames)
			}
			assert.False(t, c.Verdict == state.Green && len(w.culprits()) > 0, "seed %d, history %d is falsely green", seed, made)
			ours.add(w, blames...)
			ours.runs += len(w.trials)

			other.clock = other.whole
			blame, runs := other.bisect()
			plain.add(&other, blame)
			if plain.runs += 1 + runs; other.firstCulprit(blame[0]) {
				plainAny++
			}
		}
	}
	t.Logf("\nooda: %s\nooda, first search only: %s\nplain bisection: %s; one true culprit in %d", ours, first, plain, plainAny)
	assert.LessOrEqual(t, 1000*ours.innocent, ours.histories)
	assert.GreaterOrEqual(t, 100*ours.found, 95*ours.withCulprit)
}
