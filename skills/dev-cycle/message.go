package devcycle

import (
	"strings"
	"unicode/utf8"

	"github.com/ooda/ooda/agent/plain"
)

const (
	subjectBytes = 100
	bodyBytes    = 4000
	bodyColumns  = 72
)

// Message is an author's account of a change. It has no subject if the author only replied.
type Message struct {
	Subject string `json:"subject,omitempty"`
	Body    string `json:"body,omitempty"`
}

// NewMessage bounds an author's words. What does not fit the subject is kept in the body.
func NewMessage(subject, body string) Message {
	first, rest, _ := strings.Cut(strings.TrimSpace(subject), "\n")
	if len(first) > subjectBytes {
		rest = subject
	}
	return Message{Subject: plain.Line(first, subjectBytes)}.With(rest).With(body)
}

// With adds a paragraph to the body, unless that has it already.
func (m Message) With(text string) Message {
	if text = strings.TrimSpace(plain.Text(text)); !strings.Contains(m.Body, text) {
		m.Body = plain.BothEnds(strings.TrimSpace(m.Body+"\n\n"+text), bodyBytes)
	}
	return m
}

// CommitBody is the body as a commit has it: wrapped, and with no effect on git, a forge or CI.
func (m Message) CommitBody() string {
	lines, fenced := strings.Split(m.Body, "\n"), false
	for i, line := range lines {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		if !fenced && line == strings.TrimLeft(line, " \t") { // code keeps its lines
			lines[i] = wrap(line)
		}
	}
	return plain.CommitText(strings.Join(lines, "\n"))
}

func wrap(line string) string {
	if utf8.RuneCountInString(line) <= bodyColumns {
		return line
	}
	indent := ""
	if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ") {
		indent = "  "
	}
	var lines []string
	for word := range strings.FieldsSeq(line) {
		switch last := len(lines) - 1; {
		case last < 0:
			lines = append(lines, word)
		case utf8.RuneCountInString(lines[last]+word) < bodyColumns:
			lines[last] += " " + word
		default:
			lines = append(lines, indent+word)
		}
	}
	return strings.Join(lines, "\n")
}
