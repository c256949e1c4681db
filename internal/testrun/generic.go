package testrun

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// coverageTotal matches coverage.py, Istanbul and node:test, go tool cover, and tarpaulin.
	coverageTotal = regexp.MustCompile(`^(?:TOTAL[ \d]+ ([\d.]+)%|(?:[#ℹ] )?[Aa]ll files +\| +([\d.]+)|Statements +: ([\d.]+)%|total:\s+\(statements\)\s+([\d.]+)%|([\d.]+)% coverage, )`)
	compileError  = regexp.MustCompile(`^(\S+: (fatal )?error(:| TS\d)|\S+ - error TS\d| ?(Exception during run: )?(Syntax|Indentation)Error: |\[ERROR\] COMPILATION ERROR|go: errors parsing )`)
	junitStart    = regexp.MustCompile(`^\s*<testsuites?[ >]`)
)

func (t *tally) cover(percent string) {
	if v, err := strconv.ParseFloat(percent, 64); err == nil && v <= 100 {
		t.coverage = append(t.coverage, v)
	}
}

func (t *tally) readCoverage(lines []string) {
	for _, line := range lines {
		if m := coverageTotal.FindStringSubmatch(line); m != nil {
			if m[4] != "" { // weighted by statements, which the mean of the packages is not
				t.coverage = nil
			}
			t.cover(strings.Join(m[1:], ""))
		}
	}
}

// readCompilers finds a build that failed before any runner started.
func (t *tally) readCompilers(lines []string) {
	at := slices.IndexFunc(lines, func(line string) bool { return compileError.MatchString(line) || goSource.MatchString(line) })
	if at >= 0 && t.passed+t.failed == 0 {
		t.unbuilt("the project", "", lines[max(0, at-10):min(at+60, len(lines))])
	}
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// readJUnit reads report files, or else a report that was printed.
func (t *tally) readJUnit(lines []string, reports [][]byte) {
	if at := slices.IndexFunc(lines, junitStart.MatchString); at >= 0 && len(reports) == 0 {
		reports = [][]byte{[]byte(strings.Join(lines[at:], "\n"))}
	}
	for _, report := range reports {
		decoder := xml.NewDecoder(bytes.NewReader(report))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			var c junitCase
			if start, ok := token.(xml.StartElement); ok && start.Name.Local == "testcase" && decoder.DecodeElement(&c, &start) == nil {
				t.countJUnit(c)
			}
		}
	}
}

func (t *tally) countJUnit(c junitCase) {
	switch detail := cmp.Or(c.Failure, c.Error); {
	case detail != nil:
		t.count(0, 1, 0)
		text := strings.Split(Readable(detail.Message+"\n"+detail.Text), "\n")
		t.failures = append(t.failures, failure{name: strings.TrimPrefix(c.Class+"."+c.Name, "."), text: text})
	case c.Skipped != nil:
		t.count(0, 0, 1)
	default:
		t.count(1, 0, 0)
	}
}
