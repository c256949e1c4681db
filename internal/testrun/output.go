package testrun

import (
	"bytes"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ooda/ooda/agent/plain"
)

const (
	// Output is redacted a block at a time. The end of each is held back for the next, so that no secret is split.
	blockBytes   = 512 << 10
	heldBytes    = 16 << 10
	maxLineBytes = 8000
	maxCoverages = 10_000
)

var (
	// logPrefix is what CI and workspace tools put before a runner's lines: a
	// timestamp, or the package as pnpm and Turborepo name it.
	logPrefix = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT[\d:.]+Z|[\w@./-]+[ :]test:)( |$)`)
	// coverageTotal matches coverage.py, Istanbul and node:test, go tool cover, and tarpaulin.
	coverageTotal = regexp.MustCompile(`^(?:TOTAL[ \d]+ ([\d.]+)%|(?:[#ℹ] )?[Aa]ll files +\| +([\d.]+)|Statements +: ([\d.]+)%|total:\s+\(statements\)\s+([\d.]+)%|([\d.]+)% coverage, )`)
	compileError  = regexp.MustCompile(`^(\S+: (fatal )?error(:| TS\d)|\S+ - error TS\d| ?(Syntax|Indentation)Error: |\[ERROR\] COMPILATION ERROR|go: errors parsing |\S+\.go:\d+:\d+: |error\[E\d+\]: )`)
)

// Readable strips colours and control characters.
func Readable(text string) string {
	return plain.Text(strings.ReplaceAll(colourless(text), "\r", "\n"))
}

func colourless(text string) string { return strings.ReplaceAll(plain.StripANSI(text), "\r\n", "\n") }

// lines is a writer that hands on each line, without what it has beyond a limit.
type lines struct {
	limit int
	each  func(line []byte)
	open  []byte
}

func (l *lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		l.open, rest = append(l.open, line[:min(len(line), l.limit-len(l.open))]...), after
		if whole {
			l.each(l.open)
			l.open = l.open[:0]
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	if len(l.open) > 0 {
		_, _ = l.Write([]byte("\n"))
	}
}

// output redacts and logs what the command prints, and reads from it what no report holds.
type output struct {
	r       *Reader
	pending []byte
	lines   lines
	end     plain.HeadTailBuffer
	// firstError is the text from the first compiler's error on, which later output would push out of end.
	firstError   []byte
	compileError bool
	goTotal      bool
}

func newOutput(r *Reader) output {
	return output{r: r, end: plain.HeadTailBuffer{Tail: maxEvidence}, lines: lines{limit: maxLineBytes, each: func(line []byte) { r.output.read(line) }}}
}

func (o *output) Write(p []byte) (int, error) {
	if o.pending = append(o.pending, p...); len(o.pending) >= blockBytes {
		end := len(o.pending)
		if last := bytes.LastIndexByte(o.pending, '\x1b'); last > end-heldBytes { // the sequence may go on in the next write
			end = last
		}
		ready, held := o.split(colourless(string(o.pending[:end])))
		o.pending = append([]byte(held), o.pending[end:]...)
		o.pass(ready)
	}
	return len(p), nil
}

// split redacts the start of a text and leaves its end as it is, at a place that is in no secret.
// Colours go first, since they may stand in the middle of one.
func (o *output) split(text string) (ready, held string) {
	const step = 1021 // a prime, so that a text that repeats is tried at other places
	masked := o.r.Redact(text)
	for hold := heldBytes; hold < 2*heldBytes; hold += step {
		held = lastBytes(text, hold)
		if ready, ok := strings.CutSuffix(masked, o.r.Redact(held)); ok {
			return ready, held
		}
	}
	held = lastBytes(masked, heldBytes) // it is secrets throughout
	return masked[:len(masked)-len(held)], held
}

// lastBytes returns about n of them, from the start of a character.
func lastBytes(text string, n int) string {
	cut := max(len(text)-n, 0)
	for range utf8.UTFMax {
		if 0 < cut && !utf8.RuneStart(text[cut]) {
			cut--
		}
	}
	return text[cut:]
}

func (o *output) flush() {
	o.pass(o.r.Redact(colourless(string(o.pending))))
	o.pending = nil
	o.lines.flush()
}

func (o *output) pass(redacted string) {
	text := []byte(Readable(redacted))
	for _, w := range []io.Writer{o.r.Log, &o.end, &o.lines} {
		if w != nil {
			_, _ = w.Write(text) // the log's owner learns of a failure when it closes it
		}
	}
}

// read looks at one line. Few lines hold anything, so cheap tests come before each pattern.
func (o *output) read(line []byte) {
	has := func(words string) bool { return bytes.Contains(line, []byte(words)) }
	if has(" test:") || has(":test:") {
		line = line[len(logPrefix.Find(line)):]
	}
	o.r.tap.read(o.r, line)
	if has("%") || has("ll files") {
		if m := coverageTotal.FindStringSubmatch(string(line)); m != nil {
			o.r.coverage, o.goTotal = withPercent(o.r.coverage, strings.Join(m[1:], "")), o.goTotal || m[4] != ""
		}
	}
	o.compileError = o.compileError || (has("rror") || has("RROR") || has(".go:")) && compileError.Match(line)
	if o.compileError && len(o.firstError) < maxEvidence/2 {
		o.firstError = append(append(o.firstError, line...), '\n')
	}
}

func withPercent(figures []float64, percent string) []float64 {
	if v, err := strconv.ParseFloat(percent, 64); err == nil && v <= 100 && len(figures) < maxCoverages {
		return append(figures, v)
	}
	return figures
}

func (o *output) tail() string {
	_, tail := o.end.Parts()
	return strings.TrimSpace(strings.ToValidUTF8(string(tail), ""))
}

// evidence is the end of the output, after the first compiler's error if that came earlier.
func (o *output) evidence() string {
	tail, first := o.tail(), strings.TrimSpace(string(o.firstError))
	if strings.Contains(tail, first) {
		return tail
	}
	return plain.Clip(first, maxEvidence/2) + "\n" + plain.Tail(tail, maxEvidence/2-1)
}
