package testrun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// maxEventBytes is above what any hook writes.
const maxEventBytes = 1 << 20

// format reads one runner's report.
type format interface {
	line(line []byte)
	// note takes one of the script's own lines.
	note(key, value string)
	// end returns the runner's name.
	end() string
}

// reports splits what hooks/run.sh prints into reports. Its own lines start with a record separator.
type reports struct {
	r        *Reader
	lines    lines
	current  format
	done     bool
	paths    []string
	replacer *strings.Replacer
}

func newReports(r *Reader) reports {
	return reports{r: r, lines: lines{limit: maxEventBytes, each: func(line []byte) { r.reports.read(line) }}, replacer: strings.NewReplacer()}
}

func (p *reports) read(line []byte) {
	own, isOwn := bytes.CutPrefix(line, []byte("\x1e"))
	if !isOwn {
		if p.current != nil {
			p.current.line(line)
		}
		return
	}
	switch key, value, _ := strings.Cut(string(own), " "); key {
	case "checkout":
		p.replace("file://"+value+"/", "", value+"/", "", value, ".")
	case "temp":
		p.replace(strings.TrimSuffix(value, "/")+"/", "$TMPDIR/")
	case "done":
		p.close()
		p.done = true
	case "report":
		p.close()
		p.current = p.formatOf(value)
	default:
		if p.current != nil {
			p.current.note(key, value)
		}
	}
}

func (p *reports) formatOf(kind string) format {
	switch kind {
	case "go":
		return newGoReport(p.r)
	case "cargo":
		return newCargoReport(p.r)
	case "events":
		return newEvents(p.r)
	case "ctest", "phpunit", "rspec", "minitest":
		return &hookedJUnit{r: p.r, runner: kind}
	}
	return nil
}

func (p *reports) replace(pairs ...string) {
	p.paths = append(p.paths, pairs...)
	p.replacer = strings.NewReplacer(p.paths...)
}

// relative takes out the paths that differ from run to run.
func (p *reports) relative(text string) string { return p.replacer.Replace(text) }

func (p *reports) close() {
	if p.current != nil {
		p.r.runners[p.current.end()] = true
		p.current = nil
	}
}

func (p *reports) flush() {
	p.lines.flush()
	p.close()
}

// shimExit is the last line of a shim's report.
type shimExit struct {
	ended  bool
	status int
}

func (e *shimExit) noteStatus(r *Reader, key, value string) {
	if status, err := strconv.Atoi(value); key == "status" && err == nil {
		e.ended, e.status, r.status = true, status, cmp.Or(r.status, status)
	}
}

// event is a line of what the hooks for Python and Node write: a test, or the end of the run.
type event struct {
	Test
	Runner   string `json:"runner"`
	File     string `json:"file"`
	Selector string `json:"selector"`
	Text     string `json:"text"`
	Error    string `json:"error"`

	End     bool `json:"end"`
	Status  int  `json:"status"`
	Stopped bool `json:"stopped"`
}

var globMeta = regexp.MustCompile(`[][*?{}\\]`)

type events struct {
	r      *Reader
	seen   nameCounts
	runner string
	ended  bool
}

func newEvents(r *Reader) *events { return &events{r: r, seen: nameCounts{}} }

func (f *events) note(string, string) {}

func (f *events) line(line []byte) {
	var e event
	switch {
	case len(line) == 0:
		return
	case json.Unmarshal(line, &e) != nil:
		f.r.markCut("a runner's report cannot be read")
		return
	case e.End:
		f.ended, f.r.stopped, f.r.status = true, f.r.stopped || e.Stopped, cmp.Or(f.r.status, e.Status)
	default:
		if e.isTest() {
			e.Name = f.seen.distinct(e.Name)
		}
		f.r.add(&f.r.found, failure{Test: e.Test, runner: e.Runner, selector: e.Selector, source: globMeta.ReplaceAllString(f.r.reports.relative(e.File), `\$0`), text: e.Text, err: e.Error})
	}
	f.runner = e.Runner
}

func (f *events) end() string {
	if !f.ended {
		f.r.markCut(cmp.Or(f.runner, "a runner") + " ended before its last test")
	}
	return f.runner
}
