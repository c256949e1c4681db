package updatedeps

import (
	"slices"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/deps"
)

const (
	// taskSource starts the source of an update that is an action of its own.
	taskSource = "update:"
	// maxGroup keeps a change's list whole in its commit message, and its trials few.
	maxGroup = 40
)

// fate is what becomes of an update.
type fate int

// The fates, in the order in which people are told of them.
const (
	breaking fate = iota // an action, for which the code must be adapted
	held
	young   // a fix that is an action, since only a person may take it early
	major   // an action
	grouped // it may go in with the others
)

// item is one update that could be made, or a vulnerable package that has none.
type item struct {
	deps.Update
	advisories []deps.Advisory
	fate       fate
	why        string // it is held, or what became of its group
	breakage   Breakage
}

func (it *item) hold(why string) { it.fate, it.why = held, why }

// plan holds the rules on what is done about each update. It runs nothing.
type plan struct {
	survey
	in    Input
	items []*item
}

func newPlan(found survey, in Input, ripe deps.Ripe) *plan {
	p := &plan{survey: found, in: in}
	for _, v := range found.vulnerable {
		it := &item{Update: deps.Update{Package: v.Package, To: v.fix}, advisories: v.Advisories}
		for _, a := range v.Advisories {
			if a.Fixable {
				it.Fixes = append(it.Fixes, a.ID)
			}
		}
		if v.why != "" {
			it.hold(v.why)
		} else {
			p.decide(it, ripe(v.Package, v.fix))
		}
		p.items = append(p.items, it)
	}
	for _, n := range found.newer {
		for _, release := range []deps.Release{n.Minor, n.Major, n.Young} {
			it := &item{Update: deps.Update{Package: n.Package, To: release}}
			same := func(other *item) bool { return sourceOf(other.Update) == sourceOf(it.Update) && other.To.Version != "" }
			if release.Version != "" && !slices.ContainsFunc(p.items, same) {
				p.decide(it, release != n.Young)
				p.items = append(p.items, it)
			}
		}
	}
	return p
}

// sourceOf names the action that an update may become. A major's stands for its whole series, so that a rejection does.
func sourceOf(u deps.Update) string {
	if u.Major() {
		return taskSource + engine.Digest(releaseKey(u.Package, deps.Series(u.To.Version)+".x"))
	}
	return taskSource + engine.Digest(keyOf(u))
}

func (p *plan) decide(it *item, ripe bool) {
	fates, memory := p.in.Fates, p.in.Memory
	inGroupOf := func(sources []string) bool {
		return slices.ContainsFunc(memory.Groups, func(g Group) bool {
			return slices.Contains(sources, g.Source) && slices.ContainsFunc(g.Updates, func(u deps.Update) bool { return keyOf(u) == keyOf(it.Update) })
		})
	}
	beingUpdated := slices.ContainsFunc(fates.UnderWay, func(source string) bool {
		u := memory.Tasks[source].Update
		return source == sourceOf(it.Update) || u != nil && len(it.Fixes) == 0 && releaseKey(u.Package, "") == releaseKey(it.Package, "")
	})
	breakage, breaks := memory.Breaking[keyOf(it.Update)]
	switch {
	case inGroupOf(fates.Barred) || slices.Contains(fates.Barred, sourceOf(it.Update)):
		it.hold("its change was rejected or given up")
	case inGroupOf(fates.UnderWay) || beingUpdated:
		it.hold("a change for it is open")
	case !ripe && len(it.Fixes) == 0:
		it.hold("it is younger than updates.min_age_days")
	case !ripe:
		it.fate = young
	case it.Major():
		it.fate = major
	case breaks:
		it.fate, it.breakage = breaking, breakage
	default:
		it.fate, it.why = grouped, p.whyNoGroup()
	}
}

// whyNoGroup returns why this run makes no change, or "".
func (p *plan) whyNoGroup() string {
	if slices.ContainsFunc(p.in.Memory.Groups, func(g Group) bool { return slices.Contains(p.in.Fates.UnderWay, g.Source) }) {
		return "it waits for the open change of other updates"
	}
	return p.in.ReadOnly
}

// group returns the fixes, or the routine updates, that may go in together now.
func (p *plan) group(fixes bool) (items []*item) {
	for _, it := range p.items {
		if it.fate == grouped && it.why == "" && len(it.Fixes) > 0 == fixes && len(items) < maxGroup {
			items = append(items, it)
		}
	}
	return items
}
