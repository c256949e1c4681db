package starter

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/ooda/ooda/agent/plain"
)

// ansiStyle is the ANSI code of a colour or a weight.
type ansiStyle string

const (
	bold   ansiStyle = "1"
	faint  ansiStyle = "2"
	red    ansiStyle = "31"
	green  ansiStyle = "32"
	yellow ansiStyle = "33"
	normal ansiStyle = "0"
)

const (
	labelWidth   = 9
	narrowest    = 40
	widestColumn = 110
)

// printer prints labelled rows, wrapped and coloured only on a terminal.
type printer struct {
	w       io.Writer
	colours bool
	width   int    // 0 for no wrapping
	label   string // of the row above
}

func (a *app) printer() *printer {
	out := &printer{w: a.out}
	if file, ok := terminal(a.out); ok {
		out.colours = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width >= narrowest {
			out.width = min(width, widestColumn) - labelWidth - 3
		}
	}
	return out
}

func (out *printer) paint(c ansiStyle, text string) string {
	if !out.colours || c == normal {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func (out *printer) heading(format string, args ...any) {
	out.label = ""
	fmt.Fprintln(out.w, out.paint(bold, plain.Text(fmt.Sprintf(format, args...))))
}

// row prints text beside a label, which is left out when it repeats the one above.
func (out *printer) row(label string, c ansiStyle, format string, args ...any) {
	for line := range strings.SplitSeq(plain.Text(fmt.Sprintf(format, args...)), "\n") {
		for _, piece := range wrap(line, out.width) {
			shown := label
			if label == out.label {
				shown = ""
			}
			out.label = label
			fmt.Fprintf(out.w, "  %s %s\n", out.paint(faint, fmt.Sprintf("%-*s", labelWidth, shown)), out.paint(c, piece))
		}
	}
}

func (out *printer) rows(label string, c ansiStyle, lines []string) {
	for _, line := range lines {
		out.row(label, c, "%s", line)
	}
}

func (out *printer) blankLine() { fmt.Fprintln(out.w) }

func wrap(line string, width int) []string {
	var pieces []string
	for width > 0 && len(line) > width {
		cut := strings.LastIndexByte(line[:width], ' ')
		if cut < width/2 {
			break
		}
		pieces, line = append(pieces, line[:cut]), "  "+line[cut+1:]
	}
	return append(pieces, line)
}
