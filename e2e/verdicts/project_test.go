package verdicts_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// project is a small codebase, in no language yet. A runner writes it out as files.
type project struct {
	units       []*unit
	quiet, stop bool // the runner's flags: print little, and end at the first failure
	serial      int
}

// unit is a source file and its file of tests.
type unit struct {
	name  string
	pkg   int // 0 is the top; the others are packages, folders or modules of their own
	cases []*testCase

	sourceGone, sourceMoved, sourceSyntax bool
	testSyntax                            bool
	testMoved                             bool // to another name that the runner finds
	testHidden                            bool // to one that it does not
	off                                   bool // a flag in the source, which makes its tests skip themselves
}

// testCase is a function of the source, and the test of it.
type testCase struct {
	id, function    string
	broken, crashes bool
	skipped         bool
	artefact        artefact
}

// artefact is what a test does with a file that git ignores.
type artefact int

const (
	none     artefact = iota
	writes            // passes, and leaves the file
	reads             // passes only if an earlier run has left it
	refuses           // passes only if none has, and leaves it
	baseline          // fails and writes it if it is missing, so that a second run would pass
)

func newProject() *project {
	p := &project{}
	for range minUnits {
		p.addUnit(0)
	}
	return p
}

func (p *project) next(prefix string) string {
	p.serial++
	return fmt.Sprintf("%s%04d", prefix, p.serial)
}

func (p *project) addUnit(pkg int) {
	u := &unit{name: p.next("unit"), pkg: pkg}
	p.addCase(u)
	p.addCase(u)
	p.units = append(p.units, u)
}

func (p *project) addCase(u *unit) {
	u.cases = append(u.cases, &testCase{id: p.next("case"), function: p.next("f")})
}

func (p *project) packages() (pkgs []int) {
	for _, u := range p.units {
		pkgs = append(pkgs, u.pkg)
	}
	slices.Sort(pkgs)
	return slices.Compact(pkgs)
}

// active returns the tests that are meant to run.
func (p *project) active() (ids []string) {
	for _, u := range p.units {
		for _, c := range u.cases {
			if !u.testHidden && !u.off && !c.skipped {
				ids = append(ids, c.id)
			}
		}
	}
	return ids
}

func (u *unit) mend() {
	u.sourceGone, u.sourceMoved, u.sourceSyntax, u.testSyntax = false, false, false, false
	for _, c := range u.cases {
		if c.broken, c.crashes = false, false; c.artefact == reads || c.artefact == baseline {
			c.artefact = refuses
		}
	}
}

const (
	minUnits    = 3
	maxUnits    = 5
	maxPackages = 3
)

// mutations are what ordinary commits do. Each gets a unit and one of its cases, picked at random.
var mutations = []struct {
	name  string
	apply func(p *project, u *unit, c *testCase)
}{
	{"break", func(_ *project, _ *unit, c *testCase) { c.broken = true }},
	{"crash", func(_ *project, _ *unit, c *testCase) { c.crashes = true }},
	{"mend a unit", func(_ *project, u *unit, _ *testCase) { u.mend() }},
	{"skip or unskip a test", func(_ *project, _ *unit, c *testCase) { c.skipped = !c.skipped }},
	{"flip a flag that skips", func(_ *project, u *unit, _ *testCase) { u.off = !u.off }},
	{"add a test", func(p *project, u *unit, _ *testCase) { p.addCase(u) }},
	{"rename a test", func(p *project, _ *unit, c *testCase) { c.id = p.next("case") }},
	{"delete a test", func(p *project, u *unit, c *testCase) {
		if u.cases = slices.DeleteFunc(u.cases, func(other *testCase) bool { return other == c }); len(u.cases) == 0 {
			p.addCase(u)
		}
	}},
	{"rename a test file", func(_ *project, u *unit, _ *testCase) { u.testMoved = !u.testMoved }},
	{"hide or restore a test file", func(_ *project, u *unit, _ *testCase) { u.testHidden = !u.testHidden }},
	{"rename a source", func(_ *project, u *unit, _ *testCase) { u.sourceMoved = true }},
	{"delete a source", func(_ *project, u *unit, _ *testCase) { u.sourceGone = true }},
	{"a syntax error in a source", func(_ *project, u *unit, _ *testCase) { u.sourceSyntax = true }},
	{"a syntax error in a test", func(_ *project, u *unit, _ *testCase) { u.testSyntax = true }},
	{"leave artefacts", func(_ *project, u *unit, _ *testCase) {
		for _, c := range u.cases {
			c.artefact = writes
		}
	}},
	{"need a stale artefact", func(_ *project, _ *unit, c *testCase) { c.artefact = reads }},
	{"trip over a stale artefact", func(_ *project, _ *unit, c *testCase) { c.artefact = refuses }},
	{"write a missing baseline", func(_ *project, _ *unit, c *testCase) { c.artefact = baseline }},
	{"add a package", func(p *project, _ *unit, _ *testCase) {
		if len(p.units) == maxUnits {
			p.units = slices.Delete(p.units, 1, 2)
		}
		p.addUnit(1 + p.serial%(maxPackages-1))
	}},
	{"delete a unit", func(p *project, u *unit, _ *testCase) {
		p.units = slices.DeleteFunc(p.units, func(other *unit) bool { return other == u && u != p.units[0] && len(p.units) > minUnits })
	}},
	{"quiet flag", func(p *project, _ *unit, _ *testCase) { p.quiet = !p.quiet }},
	{"stop-early flag", func(p *project, _ *unit, _ *testCase) { p.stop = !p.stop }},
}

// mutate makes one commit's edits, and names them. Red is often mended, and a
// mend often comes with another edit, which is where a gate is most easily passed.
func (p *project) mutate(random *rand.Rand, red bool) (names []string) {
	count := 1 + random.IntN(4)/3
	if red && random.IntN(3) > 0 {
		for _, u := range p.units {
			u.mend()
		}
		names, count = append(names, "mend all"), random.IntN(2)
	} else if len(p.active()) == 0 {
		p.units[0].testHidden, p.units[0].off, p.units[0].cases[0].skipped = false, false, false
		names = append(names, "bring tests back")
	}
	for range count {
		m, u := mutations[random.IntN(len(mutations))], p.units[random.IntN(len(p.units))]
		m.apply(p, u, u.cases[random.IntN(len(u.cases))])
		names = append(names, m.name+" ("+u.name+")")
	}
	return names
}
