package deps

import (
	"context"
	"slices"
	"time"
)

// Apply makes the project's own among some updates, and returns all that has really moved: those, and then what they
// brought along. Of a package that is new, only To has a version. An update that the tool did not make is a *Refusal.
func (p Project) Apply(ctx context.Context, updates []Update, cutoff time.Time) (moved []Update, err error) {
	updates = slices.DeleteFunc(slices.Clone(updates), func(u Update) bool { return !p.Has(u.Package) })
	if len(updates) == 0 {
		return nil, nil
	}
	before, err := p.Locked(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.Set(ctx, updates, cutoff); err != nil {
		return nil, err
	}
	after, err := p.Locked(ctx)
	if err != nil {
		return nil, err
	}
	if moved, err = movesBetween(before, after, updates); err != nil {
		return nil, err
	}
	return moved, p.addDates(ctx, moved)
}

func movesBetween(before, after []Package, updates []Update) (moved []Update, err error) {
	for _, u := range updates {
		var reached []string
		stays := false
		for _, p := range after {
			if p.Name == u.newName() && Compare(p.Version, u.Version) > 0 && (p.Direct || !u.Direct || u.Ecosystem != NPM) {
				reached = append(reached, p.Version)
			}
			stays = stays || p.Name == u.Name && Compare(p.Version, u.Version) >= 0 && Compare(p.Version, u.To.Version) < 0
		}
		was, is := highest(before, u.Name), highest(after, u.Name)
		switch {
		case is != "" && Compare(is, was) < 0:
			return nil, refusef("it would take another copy of %s back from %s", u.Name, was)
		case stays && len(u.Fixes) > 0, len(reached) == 0 && (stays || len(u.Fixes) == 0):
			return nil, refusef("another package's range keeps it below %s", u.To.Version)
		case len(reached) > 0 && !slices.Contains(reached, u.To.Version):
			u.To = Release{Version: slices.MinFunc(reached, Compare), Name: u.To.Name}
		}
		moved = append(moved, u)
	}
	for _, p := range after {
		same := func(other Package) bool { return other.Name == p.Name && other.Version == p.Version }
		if slices.ContainsFunc(before, same) || slices.ContainsFunc(moved, func(u Update) bool { return same(Package{Name: u.newName(), Version: u.To.Version}) }) {
			continue
		}
		u := Update{Package: p, To: Release{Version: p.Version}}
		u.Version = ""
		for _, old := range before { // the version that is gone, or else one that stays beside it
			gone := !slices.ContainsFunc(after, func(kept Package) bool { return kept.Name == old.Name && kept.Version == old.Version })
			if old.Name == p.Name && (gone || u.Version == "") {
				u.Version = old.Version
			}
		}
		moved = append(moved, u)
	}
	return moved, nil
}

// highest returns the highest version of a package among some, or "".
func highest(packages []Package, name string) (version string) {
	for _, p := range packages {
		if p.Name == name && (version == "" || Compare(p.Version, version) > 0) {
			version = p.Version
		}
	}
	return version
}

// addDates asks when the releases that the tool chose were made.
func (p Project) addDates(ctx context.Context, moved []Update) error {
	var undated []*Update
	var queries []Query
	for i, u := range moved {
		if u.To.At.IsZero() {
			pkg := Package{Ecosystem: u.Ecosystem, Dir: u.Dir, Name: u.newName(), Version: u.To.Version}
			undated, queries = append(undated, &moved[i]), append(queries, Query{Package: pkg, Below: u.To.Version, OrEqual: true})
		}
	}
	answers, err := p.Ask(ctx, queries)
	for i, answer := range answers {
		if Compare(answer.Version, undated[i].To.Version) == 0 {
			undated[i].To.At = answer.At
		}
	}
	return err
}
