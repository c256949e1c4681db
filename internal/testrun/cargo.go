package testrun

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

var (
	cargoTarget  = regexp.MustCompile(`^ +(?:Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]+\)|Doc-tests (\S+))$`)
	cargoTest    = regexp.MustCompile(`test (\S+|\S+ - .*?\(line \d+\))(?: - should panic| - compile(?: fail)?)? \.\.\. ?(ignored|FAILED)?`)
	cargoSummary = regexp.MustCompile(`^test result: (?:ok|FAILED)\. (\d+) passed; (\d+) failed;`)
	cargoHeading = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoUnbuilt = regexp.MustCompile("^error: could not compile `([^`]+)`")
	cargoDocLine = regexp.MustCompile(` ?\(line \d+\)$`)
	cargoPanic   = regexp.MustCompile(`panicked at (\S+\.rs):`)
)

// cargoReport reads the text of one `cargo test`, which has no other report on stable Rust.
type cargoReport struct {
	shimExit
	r              *Reader
	folder, target string
	seen           nameCounts

	// Of the running target. A test passed if it began and the summary does not list it, since its own output may hide its "ok".
	tests   map[string]Outcome
	texts   map[string]*plain.HeadTailBuffer
	text    *plain.HeadTailBuffer // where lines go now
	listing bool                  // the lines name the failures
	closing bool                  // every test has ended

	keptGoing, failed bool
}

func newCargoReport(r *Reader) *cargoReport {
	c := &cargoReport{r: r, seen: nameCounts{}}
	c.begin("")
	return c
}

func (c *cargoReport) begin(target string) {
	c.target, c.tests, c.texts, c.text = target, map[string]Outcome{}, map[string]*plain.HeadTailBuffer{}, newText()
	c.listing, c.closing = false, false
}

func (c *cargoReport) note(key, value string) {
	if key == "folder" {
		c.folder = value
	}
	c.noteStatus(c.r, key, value)
}

func (c *cargoReport) line(raw []byte) {
	line := colourless(string(raw))
	has := func(words string) bool { return strings.Contains(line, words) }
	match := func(words string, pattern *regexp.Regexp) []string {
		if !has(words) {
			return nil
		}
		return pattern.FindStringSubmatch(line)
	}
	if m := match("test result: ", cargoSummary); m != nil && (c.listing || !c.closing) {
		passed, _ := strconv.Atoi(m[1])
		c.endTarget(passed)
	} else if m := match("  ", cargoTarget); m != nil && !c.closing {
		c.crashed()
		c.begin(cmp.Or(m[3], m[2]+" "+m[1]))
	} else if m := match(" ...", cargoTest); m != nil && !c.closing {
		c.tests[m[1]] = map[string]Outcome{"": Passed, "ignored": Skipped, "FAILED": Failed}[m[2]]
	} else if line == "failures:" || line == "successes:" {
		c.closing, c.listing, c.text = true, true, newText()
		c.failed = line == "failures:"
	} else if m := match("---- ", cargoHeading); m != nil && c.tests[m[1]] != "" {
		c.listing, c.text = false, newText()
		if len(c.texts) < maxSelected {
			c.texts[m[1]] = c.text
		}
	} else if name := strings.TrimSpace(line); c.listing && c.failed && c.tests[name] != "" {
		c.tests[name] = Failed
	} else if m := match("error: ", cargoUnbuilt); m != nil && !c.closing {
		text := c.text.String()
		c.r.add(&c.r.found, failure{Test: Test{Name: m[1], Outcome: Failed, Kind: Build}, text: text, err: text})
	} else if !has("  Compiling ") {
		c.keptGoing = c.keptGoing || has("error: ") && (has(" target failed:") || has(" targets failed:"))
		_, _ = c.text.Write([]byte(line + "\n"))
	}
}

func (c *cargoReport) prefix() string {
	crate, file, _ := strings.Cut(c.target, " ")
	return strings.TrimSpace(path.Join(c.folder, crate)+" "+file) + " > "
}

func (c *cargoReport) endTarget(passed int) {
	// Doc tests that share a name are numbered in the order of their lines.
	for _, test := range slices.SortedFunc(maps.Keys(c.tests), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }) {
		f := failure{Test: Test{Name: c.seen.distinct(c.prefix() + cargoDocLine.ReplaceAllString(test, "")), Outcome: c.tests[test]}, runner: "cargo"}
		if !strings.Contains(test, " ") {
			f.selector = test
		}
		if text := c.texts[test]; text != nil {
			f.text, f.err = text.String(), text.String()
		}
		if m := cargoPanic.FindStringSubmatch(f.text); m != nil {
			f.source = "**/" + m[1]
		}
		if f.Outcome == Passed {
			passed--
		}
		c.r.add(&c.r.found, f)
	}
	if passed > 0 {
		c.r.markCut("cargo test counted tests that it did not name")
	}
	c.begin(c.target)
}

// crashed ends a target that gave no summary. Only a test's own FAILED is sure then.
func (c *cargoReport) crashed() {
	text := c.text.String()
	if len(c.tests) == 0 && !strings.Contains(text, "\nrunning ") {
		return // it has no harness, or has ended
	}
	maps.DeleteFunc(c.tests, func(_ string, outcome Outcome) bool { return outcome != Failed })
	c.endTarget(0)
	if !strings.Contains(text, "error: ") {
		c.r.markCut("cargo test ended before its last test")
		return
	}
	c.r.add(&c.r.found, failure{Test: Test{Name: c.prefix() + "(suite)", Outcome: Failed, Kind: Suite, Covers: c.prefix()}, text: text, err: text})
}

func (c *cargoReport) end() string {
	c.crashed()
	if !c.ended {
		c.r.markCut("cargo test ended before its last test")
	}
	c.r.stopped = c.r.stopped || c.status != 0 && !c.keptGoing
	return "cargo"
}
