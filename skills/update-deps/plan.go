package updatedeps

import (
	"slices"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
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
	joined  // a major in another's action
	grouped // it may go in with the others
)

// item is one update that could be made, or a vulnerable package that has none.
type item struct {
	deps.Update
	advisories []deps.Advisory
	fate       fate
	why        string // it is held, or what became of its group
	breakage   Breakage
	change     string  // the source of the action or group that has it, if any
	with       []*item // the other majors that move in its action
}

func (it *item) hold(why string) { it.fate, it.why = held, why }

// plan holds the rules on what is done about each update. It runs nothing.
type plan struct {
	survey
	in    Input
	items []*item
}

func newPlan(found survey, in Input, oldEnough deps.OldEnough) *plan {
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
			p.decide(it, oldEnough(v.Package, v.fix))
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
	for _, set := range deps.Together(found.newer) {
		p.join(set)
	}
	for _, u := range found.build {
		p.items = append(p.items, &item{Update: u, fate: held, why: "no lockfile has a build requirement, so raise its range yourself"})
	}
	return p
}

// join makes one action of majors that must move together, under the first one's source. What holds one back holds them all.
func (p *plan) join(set []deps.Update) {
	items := slices.DeleteFunc(slices.Clone(p.items), func(it *item) bool {
		return len(it.advisories) > 0 || !slices.ContainsFunc(set, func(u deps.Update) bool { return keyOf(u) == keyOf(it.Update) })
	})
	if len(items) < 2 {
		return
	}
	blocker := slices.IndexFunc(items, func(it *item) bool { return it.fate == held })
	if blocker < 0 {
		items[0].with = items[1:]
		for _, it := range items[1:] {
			it.fate, it.change, it.why = joined, items[0].change, "a major update that moves with "+items[0].Name
		}
		return
	}
	for _, it := range items {
		it.fate, it.change, it.why = held, items[blocker].change, items[blocker].why
	}
}

// sourceOf names the action that an update may become. A major's stands for its whole series, so that a rejection does.
func sourceOf(u deps.Update) string {
	if u.Major() {
		return taskSource + engine.Digest(releaseKey(u.Package, deps.Series(u.To.Version)+".x"))
	}
	return taskSource + engine.Digest(keyOf(u))
}

func (p *plan) decide(it *item, oldEnough bool) {
	fates, memory := p.in.Fates, p.in.Memory
	same := func(u deps.Update) bool { return keyOf(u) == keyOf(it.Update) }
	samePackage := func(u deps.Update) bool { return releaseKey(u.Package, "") == releaseKey(it.Package, "") }
	has := func(source string) bool {
		return source == sourceOf(it.Update) ||
			slices.ContainsFunc(memory.Tasks[source].With, func(u deps.Update) bool { return sourceOf(u) == sourceOf(it.Update) }) ||
			slices.ContainsFunc(memory.Groups, func(g Group) bool { return g.Source == source && slices.ContainsFunc(g.Updates, same) })
	}
	beingUpdated := func(source string) bool {
		return len(it.Fixes) == 0 && slices.ContainsFunc(memory.Tasks[source].updates(), samePackage)
	}
	open := slices.IndexFunc(fates.UnderWay, has)
	breakage, breaks := memory.Breaking[keyOf(it.Update)]
	switch it.change = sourceOf(it.Update); {
	case slices.ContainsFunc(fates.Barred, has):
		it.hold(state.UpdateBarred)
	case open >= 0:
		it.change = fates.UnderWay[open]
		it.hold("a change for it is open")
	case slices.ContainsFunc(fates.UnderWay, beingUpdated):
		it.hold("it waits for the change to another version")
	case !oldEnough && len(it.Fixes) == 0:
		it.hold("it is younger than updates.min_age_days")
	case !oldEnough:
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
