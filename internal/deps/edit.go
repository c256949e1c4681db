package deps

import (
	"io/fs"
	"os"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

const byteOrderMark = "\uFEFF"

// Edits are the new contents of some files.
type Edits map[string]string

// Write makes the edits in a folder. No link leads it out.
func (e Edits) Write(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for name, text := range e {
		if err := root.WriteFile(name, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// editor reads a tree through the edits that it has made.
type editor struct {
	tree  fs.FS
	edits Edits
}

func (e editor) raw(name string) string {
	if text, edited := e.edits[name]; edited {
		return text
	}
	return readFile(e.tree, name)
}

// read returns a file in UTF-8 with plain line ends, as write takes it.
func (e editor) read(name string) string {
	text := decode(e.raw(name))
	return strings.ReplaceAll(text, lineEnd(text), "\n")
}

// write gives a file its own line ends and byte order mark again. One that was UTF-16 becomes UTF-8.
func (e editor) write(name, text string) {
	old := e.raw(name)
	text = strings.ReplaceAll(text, "\n", lineEnd(decode(old)))
	if strings.HasPrefix(old, byteOrderMark) {
		text = byteOrderMark + text
	}
	e.edits[name] = text
}

// decode is plain.Decode, except that bytes which are not UTF-8 stay as they are after a byte order mark too.
func decode(raw string) string {
	if text, marked := strings.CutPrefix(raw, byteOrderMark); marked {
		return text
	}
	return plain.Decode(raw)
}

// lineEnd returns what all of a text's lines end in. Mixed line ends give "\n", so they are left as they are.
func lineEnd(text string) string {
	switch lines := strings.Count(text, "\n"); {
	case lines == 0 && strings.Contains(text, "\r"):
		return "\r"
	case lines > 0 && strings.Count(text, "\r\n") == lines:
		return "\r\n"
	}
	return "\n"
}

// span is a part of a text.
type span struct{ from, to int }

func (s span) in(text string) string { return text[s.from:s.to] }

func (s span) replace(text, with string) string { return text[:s.from] + with + text[s.to:] }

// content is the string without its quotes.
func (s tomlString) content() span { return span{s.start + 1, s.end - 1} }

// withLines adds to the end of a text.
func withLines(text, lines string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + lines
}
