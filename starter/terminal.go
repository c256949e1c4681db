package starter

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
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

func terminal[S any](stream S) (*os.File, bool) {
	file, ok := any(stream).(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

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
	_, _ = fmt.Fprintln(s.out, s.paint(bold, plain.Text(fmt.Sprintf(format, args...))))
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
			_, _ = fmt.Fprintf(s.out, "  %s %s\n", s.paint(faint, fmt.Sprintf("%-*s", labelWidth, shown)), s.paint(c, piece))
		}
	}
}

func (s *sheet) gap() { _, _ = fmt.Fprintln(s.out) }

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

func jsonFlag(command *cobra.Command) *bool { return command.Flags().Bool("json", false, "print JSON") }

func printJSON[T any](a *app, value T) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// prompt asks a question, and returns the answer with its first word in lower case.
func (a *app) prompt(ctx context.Context, question string) (string, error) {
	_, _ = fmt.Fprint(a.err, plain.Text(question), " ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.in).ReadString('\n') // the end of input is an empty answer
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		answers <- strings.TrimSpace(strings.ToLower(word) + " " + rest)
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// confirm returns nil if the operator has said yes, by flag or at a terminal.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	if _, ok := terminal(a.in); !ok {
		return exitf(exitUsage, "this needs a confirmation, and there is no terminal: add --yes")
	}
	answer, err := a.prompt(ctx, question+" [y/N]")
	if err == nil && answer != "y" && answer != "yes" {
		err = exitf(exitFailed, "nothing was changed")
	}
	return err
}
