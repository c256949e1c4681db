package llm

import (
	"fmt"
	"io"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// How much of a long text Render shows, in bytes. The files hold all of it.
const (
	shownText      = 8000
	shownResult    = 1500
	shownArguments = 600
	shownName      = 100
)

// Render writes the transcript for a terminal, with each turn's tokens and
// cost. It writes nothing for a conversation that has not begun.
func (c *Conversation) Render(w io.Writer) error {
	start, begun, err := load[opening](c.dir, openingFile)
	if err != nil || !begun {
		return err
	}
	last, err := c.lastTurn()
	if err != nil {
		return err
	}
	var out strings.Builder
	var spent Usage
	fmt.Fprintf(&out, "Brief\n%s", quoted(start.Brief, shownText))
	for turn := 1; turn <= last; turn++ {
		s, err := c.step(turn)
		if err != nil {
			return err
		}
		output, _, err := load[string](c.dir, outputFile(turn))
		if err != nil {
			return err
		}
		s.render(&out, output)
		spent = spent.plus(s.record.Spent)
	}
	fmt.Fprintf(&out, "\nTotal: model calls %d, %s\n", spent.Calls, spent.figures())
	_, err = io.WriteString(w, c.redact(out.String()))
	return err
}

func (s step) render(out *strings.Builder, output string) {
	if told := paragraphs(s.told, s.record.Loop.warning()); told != "" {
		fmt.Fprintf(out, "\nTold\n%s", quoted(told, shownText))
	}
	fmt.Fprintf(out, "\nTurn %d: %s\n", s.turn, s.record.Spent.figures())
	if n := s.record.Reserved; n > 0 {
		fmt.Fprintf(out, "  (attempts booked at their worst case, for want of reported usage: %d)\n", n)
	}
	if run := s.record.Run; run != nil {
		run.render(out, output)
	}
	a := s.record.Answer
	if a == nil {
		out.WriteString("  (no reply yet)\n")
		return
	}
	out.WriteString(quoted(a.Text, shownText))
	if !a.normal() {
		fmt.Fprintf(out, "  (%s)\n", a.ending)
	}
	for i, call := range a.Calls {
		fmt.Fprintf(out, "  → %s %s\n%s", plain.Line(call.Name, shownName),
			plain.Line(string(call.Arguments), shownArguments), quoted(s.results[i], shownResult))
	}
}

func (r *runRecord) render(out *strings.Builder, output string) {
	for i, call := range r.Calls {
		fmt.Fprintf(out, "  call %d: %s\n", i+1, call.figures())
	}
	if output != "" {
		fmt.Fprintf(out, "  The agent printed\n%s", quoted(output, outputBytes))
	}
	if r.Failure != "" {
		fmt.Fprintf(out, "  (%s)\n", plain.Line(r.Failure, shownArguments))
	} else if output != "" {
		out.WriteString("  Its reply\n")
	}
}

func (u Usage) figures() string {
	return fmt.Sprintf("%d tokens in (%d cached), %d out, %s", u.InputTokens, u.CachedTokens, u.OutputTokens, u.Cost)
}

// quoted sets text behind a bar, so that none of it can pass for a line of ours.
func quoted(text string, limit int) string {
	var out strings.Builder
	for line := range strings.Lines(plain.Text(clip(strings.TrimSpace(text), limit))) {
		fmt.Fprintf(&out, "  │ %s\n", strings.TrimSuffix(line, "\n"))
	}
	return out.String()
}
