package testrun

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

var (
	goUnbuilt  = regexp.MustCompile(`^FAIL\t(\S+) \[(?:build|setup) failed\]`)
	goCoverage = regexp.MustCompile(`^ok .*coverage: ([\d.]+)% of statements`)
	goTestFile = regexp.MustCompile(`[\w.-]+_test\.go`)
)

// goEvent is a line of `go test -json`.
type goEvent struct{ Action, Package, Test, Output, ImportPath, FailedBuild string }

// goReport reads the events of one `go test`.
type goReport struct {
	shimExit
	r        *Reader
	packages map[string]*goPackage            // that have not ended
	builds   map[string]*plain.HeadTailBuffer // the compiler's words, by import path
	failfast bool
}

type goPackage struct {
	running  map[string]*goTest
	parents  map[string]bool       // of a test that failed
	text     *plain.HeadTailBuffer // from outside any test
	failed   bool                  // a test did
	finished bool                  // the test binary gave its own verdict
	unbuilt  bool
}

type goTest struct {
	text   *plain.HeadTailBuffer
	paused bool
}

func newText() *plain.HeadTailBuffer {
	return &plain.HeadTailBuffer{Head: maxEvidence, Tail: maxEvidence}
}

func newGoReport(r *Reader) *goReport {
	return &goReport{r: r, packages: map[string]*goPackage{}, builds: map[string]*plain.HeadTailBuffer{}}
}

func (g *goReport) note(key, value string) {
	g.failfast = g.failfast || key == "failfast"
	g.noteStatus(g.r, key, value)
}

func (g *goReport) line(line []byte) {
	var e goEvent
	if json.Unmarshal(line, &e) != nil {
		if m := goUnbuilt.FindSubmatch(line); m != nil { // before Go 1.24
			g.unbuilt(string(m[1]), "")
		}
		return
	}
	if e.Action == "build-output" {
		if g.builds[e.ImportPath] == nil {
			g.builds[e.ImportPath] = newText()
		}
		_, _ = g.builds[e.ImportPath].Write([]byte(e.Output))
	}
	if e.Package == "" {
		return
	}
	p := g.packages[e.Package]
	if p == nil {
		p = &goPackage{running: map[string]*goTest{}, parents: map[string]bool{}, text: newText()}
		g.packages[e.Package] = p
	}
	if e.Test != "" {
		g.testEvent(p, e)
	} else {
		g.packageEvent(p, e)
	}
}

func (g *goReport) testEvent(p *goPackage, e goEvent) {
	switch t := p.running[e.Test]; {
	case e.Action == "run":
		p.running[e.Test] = &goTest{text: newText()}
	case e.Action == "pass":
		g.endTest(p, e.Package, e.Test, Passed)
	case e.Action == "skip":
		g.endTest(p, e.Package, e.Test, Skipped)
	case e.Action == "fail":
		g.endTest(p, e.Package, e.Test, Failed)
	case t == nil:
		_, _ = p.text.Write([]byte(e.Output))
	case e.Action == "pause" || e.Action == "cont":
		t.paused = e.Action == "pause"
	case !strings.HasPrefix(e.Output, "=== ") && !strings.HasPrefix(e.Output, "--- FAIL: "):
		_, _ = t.text.Write([]byte(e.Output))
	}
}

func (g *goReport) endTest(p *goPackage, pkg, test string, outcome Outcome) {
	top, _, _ := strings.Cut(test, "/")
	f := failure{Test: Test{Name: pkg + "." + test, Outcome: outcome}, runner: "go", selector: top, pkg: pkg}
	if outcome == Failed {
		if p.parents[test] {
			f.Kind = Parent
		}
		for at := strings.LastIndex(test, "/"); at > 0; at = strings.LastIndex(test[:at], "/") {
			p.parents[test[:at]] = true
		}
		if t := p.running[test]; t != nil {
			f.text = t.text.String()
		}
		if f.Kind == Parent && strings.Contains(f.text, "panic: ") { // a subtest's panic is printed under its parent
			g.explainLast(f.text)
		}
		if file := goTestFile.FindString(f.text); file != "" {
			f.source = "**/" + file
		}
		p.failed, f.err = true, f.text
	}
	delete(p.running, test)
	g.r.add(&g.r.found, f)
}

func (g *goReport) explainLast(text string) {
	if all := g.r.found.failures; len(all) > 0 && all[len(all)-1].text == "" {
		all[len(all)-1].text = plain.BothEnds(g.r.clean(text), maxEvidence)
	}
}

func (g *goReport) packageEvent(p *goPackage, e goEvent) {
	switch e.Action {
	case "output":
		p.finished = p.finished || e.Output == "PASS\n" || e.Output == "FAIL\n"
		p.unbuilt = p.unbuilt || goUnbuilt.MatchString(e.Output)
		if m := goCoverage.FindStringSubmatch(e.Output); m != nil {
			g.r.goPackages = withPercent(g.r.goPackages, m[1])
		}
		_, _ = p.text.Write([]byte(e.Output))
	case "pass", "skip":
		if len(p.running) > 0 && !p.finished {
			g.r.markCut(g.r.name(e.Package) + " ended before its last test")
		}
		delete(g.packages, e.Package)
	case "fail":
		g.failPackage(p, e)
		delete(g.packages, e.Package)
	}
}

func (g *goReport) failPackage(p *goPackage, e goEvent) {
	if p.unbuilt {
		text := ""
		if build := g.builds[e.FailedBuild]; build != nil {
			text = build.String()
		}
		g.unbuilt(e.Package, text)
		return
	}
	g.r.stopped = g.r.stopped || !p.finished || g.failfast
	// A crash or a time limit ends the running tests, subtests first, and is printed under the one that caused it.
	for _, test := range slices.Backward(slices.Sorted(maps.Keys(p.running))) {
		if t := p.running[test]; !p.finished && !t.paused && (!p.failed || p.parents[test] || strings.Contains(t.text.String(), "panic: ")) {
			g.endTest(p, e.Package, test, Failed)
		}
	}
	if text := p.text.String(); !p.failed { // it died in init or TestMain
		g.r.add(&g.r.found, failure{Test: Test{Name: e.Package, Outcome: Failed, Kind: Suite, Covers: e.Package + "."}, text: text, err: text})
	}
}

// unbuilt covers any test, since a package with none of its own can fail to build.
func (g *goReport) unbuilt(pkg, text string) {
	g.r.add(&g.r.found, failure{Test: Test{Name: pkg, Outcome: Failed, Kind: Build}, runner: "go", text: text, err: text})
}

func (g *goReport) end() string {
	if !g.ended || len(g.packages) > 0 {
		g.r.markCut("go test ended before its last test")
	}
	return "go"
}
