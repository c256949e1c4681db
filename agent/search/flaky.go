package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
)

// The most that chance may explain of each claim about a flaky test.
const (
	chanceBroken  = 1e-3
	chanceCulprit = 1e-4
	chanceMended  = 1e-2
	chanceAlone   = 1e-2 // that a commit fails among the other tests, as it does alone
)

const (
	// leastPasses keeps a rate that rests on a run or two from making the proof of a fix short.
	leastPasses = 20
	maxFlakes   = 200
	// outageRuns is how many failures in a row, where the test has passed, mean that the surroundings are down.
	outageRuns = 8
)

// upperBound is Wilson's one-sided 95% bound on a test's rate of failure.
func upperBound(f state.Flake) float64 {
	const z = 1.645
	n, rate := float64(f.Runs), float64(f.Failures)/float64(f.Runs)
	return (rate + z*z/(2*n) + z*math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))) / (1 + z*z/n)
}

// streak returns how many events in a row, each of a probability, have less than a chance.
func streak(probability, chance float64) int {
	if probability >= 1 {
		return maxTrials
	}
	return int(min(math.Log(chance)/math.Log(probability), maxTrials)) + 1
}

// failuresNeeded returns how many failures in a row a test's record cannot explain. It is 0 for one that is not flaky.
func failuresNeeded(f state.Flake, chance float64) int {
	if f.Failures == 0 {
		return 0
	}
	return streak(upperBound(f), chance)
}

// fullRunsNeeded returns how often a culprit must fail among the other tests.
func fullRunsNeeded(f state.Flake) int {
	if f.Failures == 0 {
		return 1
	}
	return streak(float64(f.Failures)/float64(f.Runs), chanceAlone)
}

// PassesNeeded returns how many passes in a row show that a flaky test is mended.
func PassesNeeded(f state.Flake) int {
	return max(leastPasses, streak(1-float64(f.Failures)/float64(f.Runs), chanceMended))
}

func flakeNamed(known []state.Flake, name string) state.Flake {
	if at := slices.IndexFunc(known, func(f state.Flake) bool { return f.Name == name }); at >= 0 {
		return known[at]
	}
	return state.Flake{Name: name}
}

// addTo counts into a test's record some runs in which it should have passed. It leaves out what
// looks like an outage: a long streak of failures, or one that has not ended.
func (r runs) addTo(f state.Flake) state.Flake {
	from := 0
	for at, one := range r {
		if one.outcome != Passed {
			continue
		}
		if failed := r[from:at].with(Failed); len(failed) < outageRuns {
			f.Runs, f.Failures, f.Alone = f.Runs+len(failed), f.Failures+len(failed), f.Alone || len(failed.alone()) > 0
		}
		f.Runs, from = f.Runs+1, at+1
	}
	return f
}

// byChance returns the runs in which a failure can only be chance: the same command has passed on the same commit.
func (r runs) byChance() runs {
	alone, whole := r.alone().outcomes(), r.where(func(one run) bool { return !one.Alone }).outcomes()
	return r.where(func(one run) bool {
		return one.Alone && alone[one.Commit] == Passed || one.full() && whole[one.Commit] == Passed
	})
}

// Flakes counts new trials into the list of flaky tests, which it returns with the worst first.
func Flakes(known []state.Flake, trials []Trial, now time.Time) (all []state.Flake) {
	names := map[string]bool{}
	for _, f := range known {
		names[f.Name] = true
	}
	for _, trial := range trials {
		for name := range trial.Outcomes {
			names[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		before := flakeNamed(known, name)
		f := runsOf(trials, name).byChance().addTo(before)
		if f.Failures > before.Failures {
			f.LastFailed = now
		}
		// A slow machine or a registry's bad minute is no fault of a test, and a record needs a name that lasts.
		if f.Failures > 0 && !f.Expired(now) && name != Setup && name != TimeLimit && name != Varying {
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b state.Flake) int { return cmp.Compare(b.Failures*a.Runs, a.Failures*b.Runs) })
	return all[:min(len(all), maxFlakes)]
}
