package starter

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/ooda/ooda/agent/plain"
)

// colour is a terminal's code for one.
type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	normal colour = "0"
)

const (
	labelWidth   = 9
	narrowest    = 40
	widestColumn = 110
)

// sheet prints labelled rows, wrapped and coloured only on a terminal.
type sheet struct {
	out     io.Writer
	colours bool
	width   int // 0 for no wrapping
	label   string
}

func (a *app) sheet() *sheet {
	s := &sheet{out: a.out}
	if file, ok := terminal(a.out); ok {
		s.colours = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width >= narrowest {
			s.width = min(width, widestColumn) - labelWidth - 3
		}
	}
	return s
}

func (s *sheet) paint(c colour, text string) string {
	if !s.colours || c == normal {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func (s *sheet) heading(format string, args ...any) {
	s.label = ""
	fmt.Fprintln(s.out, s.paint(bold, plain.Text(fmt.Sprintf(format, args...))))
}

// row prints text beside a label, which is left out when it repeats the one above.
func (s *sheet) row(label string, c colour, format string, args ...any) {
	for line := range strings.SplitSeq(plain.Text(fmt.Sprintf(format, args...)), "\n") {
		for _, piece := range wrap(line, s.width) {
			shown := label
			if label == s.label {
				shown = ""
			}
			s.label = label
			fmt.Fprintf(s.out, "  %s %s\n", s.paint(faint, fmt.Sprintf("%-*s", labelWidth, shown)), s.paint(c, piece))
		}
	}
}

func (s *sheet) rows(label string, c colour, lines []string) {
	for _, line := range lines {
		s.row(label, c, "%s", line)
	}
}

func (s *sheet) gap() { fmt.Fprintln(s.out) }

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
