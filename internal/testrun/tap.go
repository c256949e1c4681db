package testrun

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	tapPoint     = regexp.MustCompile(`^( *)(not )?ok (\d+)(?: +-)?(?: +(.*))?$`)
	tapDirective = regexp.MustCompile(`(?i)(^| )# *(skip|todo|time=).*`)
	tapPlan      = regexp.MustCompile(`^1\.\.(\d+)( +#.*)?$`)
	tapSubtest   = regexp.MustCompile(`^( *)# Subtest: (.*)$`)
)

// tap reads the Test Anything Protocol from the output, for runners that have no other report.
type tap struct {
	found    tally
	seen     nameCounts
	suites   []string
	open     *failure // whose diagnostics follow
	failed   int      // the depth of the last failure, if its parent is still to come
	depth    int      // of the last test
	count    int      // of the stream's top-level tests
	planned  int
	begun    bool // a version or a plan has promised an end
	cut      bool
	declared bool // some stream had a version or a plan
}

func (t *tap) read(r *Reader, raw []byte) {
	start := bytes.TrimLeft(raw, " ")
	begins := func(words string) bool { return bytes.HasPrefix(start, []byte(words)) }
	if !begins("ok ") && !begins("not ok ") && !begins("1..") && !begins("# Subtest: ") && !begins("TAP version ") && !begins("Bail out!") {
		if t.open != nil && len(t.open.text) < 2*maxEvidence {
			t.open.text += string(raw) + "\n"
		}
		return
	}
	t.close(r)
	line := string(raw)
	if m := tapPoint.FindStringSubmatch(line); m != nil {
		number, _ := strconv.Atoi(m[3])
		t.point(r, len(m[1])/4, number, m[2] != "", m[4])
	} else if m := tapSubtest.FindStringSubmatch(line); m != nil {
		t.suites = append(t.suites[:min(len(m[1])/4, len(t.suites))], m[2])
	} else if m := tapPlan.FindStringSubmatch(line); m != nil {
		t.planned, _ = strconv.Atoi(m[1])
		t.declared, t.begun = true, true
		if t.count > 0 || t.planned == 0 { // it came last
			t.endStream()
		}
	} else if strings.HasPrefix(line, "TAP version ") {
		t.endStream()
		t.declared, t.begun, t.planned = true, true, -1
	} else if strings.HasPrefix(line, "Bail out!") {
		t.cut = true
	}
}

func (t *tap) point(r *Reader, depth, number int, failed bool, title string) {
	// A line that follows deeper ones sums up their group, and is no test itself.
	group := t.depth > depth
	if depth == 0 && number == 1 && t.count > 0 {
		t.endStream()
	}
	if depth == 0 && !t.begun && number != t.count+1 || depth > 0 && !t.begun && t.count == 0 {
		return // such as "ok 200"
	}
	t.depth = depth
	f := failure{Test: Test{Outcome: Passed}}
	switch directive := strings.ToLower(tapDirective.FindString(title)); {
	case directive != "" && !strings.Contains(directive, "time="):
		f.Outcome = Skipped
	case failed && t.failed > depth:
		f.Outcome, f.Kind, t.failed = Failed, Parent, depth
	case failed:
		f.Outcome, t.failed = Failed, depth
	}
	if group && f.fails() {
		f.Kind = Suite
		if len(t.suites) > depth {
			f.Covers = strings.Join(t.suites[:depth+1], " > ") + " > "
		}
	}
	if !group || f.fails() {
		title = cmp.Or(strings.ReplaceAll(tapDirective.ReplaceAllString(title, ""), `\#`, "#"), "test "+strconv.Itoa(number))
		if t.seen == nil {
			t.seen = nameCounts{}
		}
		f.Name = t.seen.distinct(strings.Join(slices.Concat(t.suites[:min(depth, len(t.suites))], []string{title}), " > "))
		if t.open = &f; !f.fails() {
			t.close(r)
		}
	}
	if depth == 0 {
		if t.count++; t.count == t.planned {
			t.endStream()
		}
	}
}

func (t *tap) close(r *Reader) {
	if t.open != nil {
		t.open.err = t.open.text
		r.add(&t.found, *t.open)
		t.open = nil
	}
}

func (t *tap) endStream() {
	t.cut = t.cut || t.begun && t.count != t.planned
	t.count, t.planned, t.depth, t.begun = 0, 0, 0, false
}

// finish counts the tests, unless they repeat another report or are the chatter of a test's child.
func (t *tap) finish(r *Reader, exitCode int) {
	t.close(r)
	t.endStream()
	copied := r.runners["node:test"] || r.runners["mocha"] || r.runners["vitest"] || r.runners["jest"] || r.runners[junitRunner]
	// Beside another runner, a line such as "ok 1" is TAP only if a version or a plan says so.
	chatter := len(r.runners) > 0 && (!t.declared || exitCode == 0 && (len(t.found.failures) > 0 || t.cut))
	if copied || chatter || !t.declared && len(t.found.tests) == 0 {
		return
	}
	r.runners["tap"] = true
	r.found.merge(t.found)
	if t.cut {
		r.markCut("its TAP output does not have the planned number of tests")
	}
}
