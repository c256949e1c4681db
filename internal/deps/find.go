package deps

import (
	"context"
	"errors"
	"regexp"
	"strings"
)

// maxSteps bounds how many of a package's releases are looked at.
const maxSteps = 20

// OldEnough reports whether a release may be taken yet.
type OldEnough func(Package, Release) bool

// Newer is what a registry has above a locked version. Each release may be none.
type Newer struct {
	Package
	Minor Release // the newest of the same series that is old enough
	Major Release // the newest of a later series that is old enough
	Young Release // the newest of all, if it is too young
	Peers Peers
	Err   error // why the registry could not say
}

// FindNewer walks down from each package's newest release to one of its own series that is old enough.
func (p Project) FindNewer(ctx context.Context, packages []Package, oldEnough OldEnough) ([]Newer, error) {
	found, below := make([]Newer, len(packages)), map[int]string{}
	for i, pkg := range packages {
		found[i].Package, below[i] = pkg, ""
	}
	for step := 0; step < maxSteps && len(below) > 0; step++ {
		var asked []int
		var queries []Query
		for i, pkg := range packages {
			if bound, open := below[i]; open {
				asked, queries = append(asked, i), append(queries, Query{Package: pkg, Below: bound})
			}
		}
		answers, err := p.Ask(ctx, queries)
		if err != nil {
			return nil, err
		}
		for at, answer := range answers {
			i := asked[at]
			if below[i] = found[i].take(answer, step == 0, oldEnough); below[i] == "" {
				delete(below, i)
			}
		}
	}
	return found, nil
}

// take notes an answer, and returns the version below which to ask next, or "".
func (n *Newer) take(answer Answer, newest bool, oldEnough OldEnough) string {
	switch {
	case answer.Err != nil || answer.Version == "" || Compare(answer.Version, n.Version) <= 0:
		n.Err = answer.Err
	case !oldEnough(n.Package, answer.Release):
		if newest {
			n.Young = answer.Release
		}
		return answer.Version
	case sameSeries(answer.Version, n.Version):
		n.Minor = answer.Release
	default:
		n.Major, n.Peers = answer.Release, answer.Peers
		return dotted(nextSeries(n.Version).numbers)
	}
	return ""
}

// FindFixes returns the lowest release that mends each package, or none. The one that an advisory
// names may have been withdrawn since, and then it is the next of that series.
func (p Project) FindFixes(ctx context.Context, vulnerable []Vulnerable) ([]Answer, error) {
	var queries []Query
	for _, v := range vulnerable {
		queries = append(queries, Query{Package: v.Package, Below: v.Fixed, OrEqual: true})
	}
	fixes, err := p.Ask(ctx, queries)
	for i, fix := range fixes {
		if v := vulnerable[i]; fix.Err != nil || Compare(fix.Version, v.Fixed) != 0 {
			if fixes[i], err = p.lowestAbove(ctx, v.Package, v.Fixed); err != nil {
				return nil, err
			}
		}
	}
	return fixes, err
}

// lowestAbove walks down to a version from the end of its series.
func (p Project) lowestAbove(ctx context.Context, pkg Package, version string) (lowest Answer, _ error) {
	below := dotted(nextSeries(version).numbers)
	for range maxSteps {
		answers, err := p.Newest(ctx, []Query{{Package: pkg, Below: below}})
		if err != nil || answers[0].Err != nil || answers[0].Version == "" || Compare(answers[0].Version, version) < 0 {
			return lowest, err
		}
		lowest, below = answers[0], answers[0].Version
	}
	return lowest, nil
}

// Ask is Newest for queries of which several may be for one name.
func (p Project) Ask(ctx context.Context, queries []Query) ([]Answer, error) {
	var rounds [][]int
	seen := map[string]int{}
	for i, q := range queries {
		if seen[q.Name] == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[seen[q.Name]] = append(rounds[seen[q.Name]], i)
		seen[q.Name]++
	}
	answers := make([]Answer, len(queries))
	for _, round := range rounds {
		var distinct []Query
		for _, i := range round {
			distinct = append(distinct, queries[i])
		}
		found, err := p.Newest(ctx, distinct)
		if err != nil {
			return nil, err
		}
		for at, i := range round {
			answers[i] = found[at]
		}
	}
	return answers, nil
}

// askInBatches asks a tool about many packages at once. If it fails as it does for one that the registry
// lacks, it is asked about those that it names apart from the rest, or else about each half.
func askInBatches(names []string, unknown *regexp.Regexp, ask func([]string) error, failed func(string, error)) error {
	if len(names) == 0 {
		return nil
	}
	err := ask(names)
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || !unknown.MatchString(refusal.Output) {
		return err
	}
	if len(names) == 1 {
		failed(names[0], err)
		return nil
	}
	var some, rest []string
	for _, name := range names {
		if strings.Contains(refusal.Output, name) {
			some = append(some, name)
		} else {
			rest = append(rest, name)
		}
	}
	if len(some) == 0 || len(rest) == 0 {
		some, rest = names[:len(names)/2], names[len(names)/2:]
	}
	if err := askInBatches(some, unknown, ask, failed); err != nil {
		return err
	}
	return askInBatches(rest, unknown, ask, failed)
}
