package testrun

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ooda/ooda/agent/plain"
)

const junitRunner = "junit"

// jvmReport matches the places of Maven's and Gradle's reports, which no hook repeats.
var jvmReport = regexp.MustCompile(`(^|/)(target/(surefire|failsafe)-reports|build/test-results)/`)

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
	// CTest marks a disabled test only by its status, and explains a failure only by its output.
	Status string `xml:"status,attr"`
	Output string `xml:"system-out"`
}

func (c junitCase) name() string {
	if c.Class == "" || c.Class == c.Name {
		return c.Name
	}
	return c.Class + "." + c.Name
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit reads a report that the run wrote, once the script has ended. Unless it
// is expected, a file that holds some other XML is passed over.
func (r *Reader) JUnit(file string, content io.Reader, expected bool) {
	r.reports.flush()
	var found tally
	seen := nameCounts{}
	if jvmReport.MatchString(file) { // two modules may each have a test of one name
		seen = r.junitNames
	}
	isReport, err := r.readJUnit(&found, seen, content)
	switch {
	case !isReport && !expected:
		return
	case !isReport || err != nil:
		r.markCut(fmt.Sprintf("%s is no whole JUnit report (%s)", r.name(file), r.name(fmt.Sprint(cmp.Or(err, errNoSuite)))))
	}
	if hooked := len(r.runners) > 1 || len(r.runners) == 1 && !r.runners[junitRunner]; hooked && !jvmReport.MatchString(file) {
		// It most likely repeats a runner's report under other names, but may not be green against it.
		if len(found.failures) > 0 {
			r.repeated = cmp.Or(r.repeated, "FAIL "+found.failures[0].Name+"\n"+plain.Clip(found.failures[0].text, maxEvidence/2))
		}
		return
	}
	r.runners[junitRunner] = true
	r.found.merge(found)
}

// MissJUnit notes that the run wrote none of the reports that it should have.
func (r *Reader) MissJUnit(glob string) {
	if r.reports.flush(); len(r.runners) == 0 {
		r.markCut("it wrote no report that matches test_junit_xml, " + r.name(glob))
	}
}

// maxHookedReport bounds a JUnit report of a hook's, which is held whole.
const maxHookedReport = 64 << 20

// hookedJUnit is the report that a hook has had CTest, PHPUnit, RSpec or Minitest write.
type hookedJUnit struct {
	shimExit
	r      *Reader
	runner string
	text   bytes.Buffer
}

func (h *hookedJUnit) line(line []byte) {
	if h.text.Len() < maxHookedReport {
		h.text.Write(line)
		h.text.WriteByte('\n')
	}
}

func (h *hookedJUnit) note(key, value string) { h.noteStatus(h.r, key, value) }

func (h *hookedJUnit) end() string {
	if isReport, err := h.r.readJUnit(&h.r.found, h.r.junitNames, &h.text); !isReport || err != nil {
		h.r.markCut(h.runner + " left no whole report")
	}
	return h.runner
}

var errNoSuite = errors.New("it has no testsuite")

func (r *Reader) readJUnit(found *tally, seen nameCounts, content io.Reader) (isReport bool, err error) {
	source := &tolerantXML{in: bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))}
	decoder := xml.NewDecoder(source)
	decoder.Strict, decoder.CharsetReader = false, source.decode
	suite, claimed := "", false
	for {
		token, err := decoder.Token()
		if err != nil {
			if claimed && len(found.failures) == 0 {
				r.add(found, failure{Test: Test{Name: suite + " (suite)", Outcome: Failed, Kind: Suite}})
			}
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return isReport, err
		}
		start, _ := token.(xml.StartElement)
		var c junitCase
		switch element := start.Name.Local; {
		case element == "testsuites" || element == "testsuite":
			isReport = true
			for _, attr := range start.Attr {
				if name := attr.Name.Local; name == "name" {
					suite = attr.Value
				} else if name == "failures" || name == "errors" {
					claimed = claimed || strings.Trim(attr.Value, "0 ") != ""
				}
			}
		case element != "" && !isReport:
			return false, nil
		case element == "error" || element == "failure":
			claimed = true
		case element == "testcase":
			if err := decoder.DecodeElement(&c, &start); err != nil {
				return true, err
			}
			f := failure{Test: Test{Name: seen.distinct(c.name()), Outcome: Passed}}
			if detail := cmp.Or(c.Failure, c.Error); detail != nil {
				detail.Text = cmp.Or(detail.Text, c.Output)
				// Only starts are kept, since a text that was cut may end in half a secret.
				f.err = plain.Clip(r.clean(strings.ReplaceAll(cmp.Or(detail.Message, detail.Text), escapeSign, "\x1b")), maxEvidence/4)
				f.Outcome, f.text = Failed, plain.Clip(r.clean(strings.ReplaceAll(detail.Text, escapeSign, "\x1b")), maxEvidence/2)
				if !strings.Contains(f.text, f.err) {
					f.text = f.err + "\n" + f.text
				}
			} else if c.Skipped != nil || c.Status == "disabled" {
				f.Outcome = Skipped
			}
			r.add(found, f)
		}
	}
}

const (
	// escapeSign stands in for ESC, which XML forbids and runners write all the same.
	escapeSign = "␛"
	// maxXMLText bounds each text and value, which the decoder would hold whole.
	maxXMLText = 32 << 10
)

// controlReference matches a reference to a character that XML forbids, after its ampersand.
var controlReference = regexp.MustCompile(`^#(0*([0-8]|1[124-9]|2\d|3[01])|[xX]0*([0-8bcefBCEF]|1[[:xdigit:]]));`)

// tolerantXML mends a report for encoding/xml, which has no setting for either
// fault: it replaces forbidden characters, and cuts long texts short.
type tolerantXML struct {
	in      *bufio.Reader
	buffer  [16]byte
	ready   []byte // within buffer
	inTag   bool
	closing string // what ends the value, CDATA or comment that is open
	length  int
}

// decode is the decoder's CharsetReader. The decoder reads byte by byte, so it has nothing buffered.
func (x *tolerantXML) decode(label string, _ io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToLower(label), "utf-16") { // its byte order mark has seen to that
		return x, nil
	}
	decoded, err := charset.NewReaderLabel(label, x.in)
	x.in = bufio.NewReader(decoded)
	return x, err
}

func (x *tolerantXML) Read(p []byte) (n int, err error) {
	if p[0], err = x.ReadByte(); err != nil {
		return 0, err
	}
	return 1, nil
}

func (x *tolerantXML) ReadByte() (byte, error) {
	for len(x.ready) == 0 {
		if err := x.advance(); err != nil {
			return 0, err
		}
	}
	b := x.ready[0]
	x.ready = x.ready[1:]
	return b, nil
}

func (x *tolerantXML) advance() error {
	next, err := x.in.Peek(16)
	if len(next) == 0 {
		return err
	}
	at := func(mark string) bool { return next[0] == mark[0] && bytes.HasPrefix(next, []byte(mark)) }
	var mark string
	switch {
	case x.closing != "" && at(x.closing):
		mark, x.closing = x.closing, ""
	case x.closing != "":
	case at("<![CDATA["):
		mark, x.closing = "<![CDATA[", "]]>"
	case at("<!--"):
		mark, x.closing = "<!--", "-->"
	case at("<") || x.inTag && at(">"):
		mark, x.inTag = string(next[:1]), at("<")
	case x.inTag && (at(`"`) || at("'")):
		mark, x.closing = string(next[:1]), string(next[:1])
	}
	c, size := utf8.DecodeRune(next)
	if c == '&' {
		if reference := controlReference.Find(next[1:]); reference != nil {
			c, size = 0, 1+len(reference)
		}
	}
	if c < ' ' && !strings.ContainsRune("\t\n\r", c) || c == 0xFFFE || c == 0xFFFF {
		c, _ = utf8.DecodeRuneInString(escapeSign)
	}
	if mark != "" {
		x.ready, x.length, size = append(x.buffer[:0], mark...), 0, len(mark)
	} else if x.length += size; x.length < maxXMLText {
		x.ready = utf8.AppendRune(x.buffer[:0], c)
	}
	_, err = x.in.Discard(size)
	return err
}
