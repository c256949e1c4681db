package search_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

const never = 1 << 30

// behaviour is how one test does along a history, whose commits are numbered from 0.
type behaviour struct {
	name    string
	added   int     // the first commit that has it
	breaks  int     // the first on which it fails
	rate    float64 // of failure by chance
	company bool    // the break shows only among the other tests
	needy   int     // from this commit on it fails alone, and passes among the others
	sign    bool
	by      []string   // the packages whose new versions break it
	behind  *behaviour // it cannot run while that one fails
}

func sound(name string) *behaviour { return &behaviour{name: name, breaks: never, needy: never} }

func brokenAt(name string, commit int) *behaviour {
	b := sound(name)
	b.breaks = commit
	return b
}

// world is a linear history with known faults, and a clock.
type world struct {
	random       *rand.Rand
	head         int
	green        string
	tests        []*behaviour
	moved        []string // packages that have made a release
	unbuilt      map[int]bool
	down, up     time.Duration // the surroundings fail between these times
	whole, alone time.Duration // what a run takes
	noFilter     bool          // the runner cannot run tests alone
	budget       time.Duration

	clock    time.Duration
	flaky    []state.Flake
	trials   []search.Trial
	searches int
}

func newWorld(head int, tests ...*behaviour) *world {
	return &world{
		random: rand.New(rand.NewPCG(1, 1)), head: head, green: id(0), tests: tests, unbuilt: map[int]bool{},
		whole: 20 * time.Second, alone: time.Second, budget: time.Hour,
	}
}

func id(commit int) string { return fmt.Sprintf("c%03d", commit) }

func number(id string) (commit int) {
	_, _ = fmt.Sscanf(id, "c%d", &commit)
	return commit
}

func (w *world) outcome(b *behaviour, t search.Trial) search.Outcome {
	commit, alone := number(t.Commit), t.Alone
	switch {
	case w.unbuilt[commit], b.behind != nil && w.outcome(b.behind, t) == search.Failed:
		return search.Blocked
	case commit < b.added:
		return search.Absent
	case w.down <= w.clock && w.clock < w.up, commit >= b.breaks && (!b.company || !alone), alone && commit >= b.needy, w.random.Float64() < b.rate:
		return search.Failed
	case slices.ContainsFunc(t.Moved, func(r state.Release) bool { return slices.Contains(b.by, r.Name) }):
		return search.Failed
	}
	return search.Passed
}

// run makes a trial. Like the real one, it tells of the tests in question and of those that fail.
func (w *world) run(step search.Step, asked []search.Failure) search.Trial {
	t := search.Trial{Step: step, Search: fmt.Sprint(w.searches), Green: !step.Alone, Outcomes: map[string]search.Outcome{}, Took: w.whole}
	if step.Alone {
		t.Took = w.alone
	}
	for _, name := range w.moved {
		if release := (state.Release{Name: name, From: "1", To: "2"}); !slices.Contains(step.Held, release) {
			t.Moved = append(t.Moved, release)
		}
	}
	for _, b := range w.tests {
		at := slices.IndexFunc(asked, func(f search.Failure) bool { return f.Name == b.name })
		if step.Alone && (at < 0 || !asked[at].Alone) {
			continue
		}
		outcome := w.outcome(b, t)
		if at >= 0 || outcome == search.Failed {
			t.Outcomes[b.name] = outcome
		}
		t.Green = t.Green && outcome != search.Failed && outcome != search.Blocked
	}
	w.clock += t.Took
	return t
}

// search runs the head, and judges what fails. It reports false if nothing does.
func (w *world) search() (search.Conclusion, bool) {
	w.searches++
	in := search.Input{ID: fmt.Sprint(w.searches), Head: id(w.head), Green: w.green, Parents: map[string][]string{}, Flaky: w.flaky, Budget: w.budget}
	for commit := 1; commit <= w.head; commit++ {
		in.Parents[id(commit)] = []string{id(commit - 1)}
	}
	before := len(w.trials)
	for step := (&search.Step{Commit: in.Head}); ; {
		trial := w.run(*step, in.Failures)
		for _, b := range w.tests {
			known := slices.ContainsFunc(in.Failures, func(f search.Failure) bool { return f.Name == b.name })
			if trial.Commit == in.Head && len(trial.Held) == 0 && trial.Outcomes[b.name] == search.Failed && !known {
				in.Failures = append(in.Failures, search.Failure{Name: b.name, Alone: len(w.trials) == before && !w.noFilter, Environmental: b.sign})
			}
		}
		if len(in.Failures) == 0 {
			return search.Conclusion{Verdict: state.Green}, false
		}
		w.trials = append(w.trials, trial)
		in.Trials = w.trials
		var c search.Conclusion
		if c, step = search.Next(in); step == nil {
			w.flaky = search.Flakes(w.flaky, w.trials[before:], time.Time{})
			return c, true
		}
	}
}
