package testrun

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
)

var junitStart = regexp.MustCompile(`^\s*<testsuites?[ >]`)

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
