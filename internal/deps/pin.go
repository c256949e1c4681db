package deps

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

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

// Hold returns what keeps packages at their versions for one setup: edits of the tree, and a file of
// constraints for pip. That serves any setup command, whichever files it takes its requirements from.
func Hold(tree fs.FS, held Versions) (_ Edits, constraints string, err error) {
	e := editor{tree, Edits{}}
	for _, p := range slices.Backward(held) { // npm takes the first override that fits, so the newest leads
		switch p.Installer {
		case byPip:
			constraints += p.requirement() + "\n"
		case byUV:
			err = e.constrainInUV(p)
		default:
			err = e.pin(p, nil)
		}
		if err != nil {
			return nil, "", err
		}
	}
	return e.edits, constraints, nil
}

// Pin returns the edits by which a maintainer would keep out some releases. V is what was installed before them.
func (v Versions) Pin(tree fs.FS, releases []state.Release) (Edits, error) {
	e := editor{tree, Edits{}}
	for _, p := range v.Before(releases) {
		if err := e.pin(p, v); err != nil {
			return nil, fmt.Errorf("pin %s: %w", p.Name, err)
		}
	}
	return e.edits, nil
}

// editor reads a tree through the edits that it has made.
type editor struct {
	tree  fs.FS
	edits Edits
}

func (e editor) pin(p Installed, installed Versions) error {
	switch p.Installer {
	case byNPM:
		return e.pinInNPM(p)
	case byCargo:
		return e.pinInCargo(p)
	}
	return e.pinInPython(p, installed)
}

func (e editor) raw(name string) string {
	if text, edited := e.edits[name]; edited {
		return text
	}
	return readFile(e.tree, name)
}

// read returns a file in UTF-8 with plain line ends, as write takes it.
func (e editor) read(name string) string {
	text := strings.TrimPrefix(e.raw(name), byteOrderMark)
	if isUTF16(text) {
		text = plain.Decode(text)
	}
	if endsInCRLF(text) {
		return strings.ReplaceAll(text, "\r\n", "\n")
	}
	return text
}

// write gives a file its own line ends and byte order mark again. One that was UTF-16 becomes UTF-8.
func (e editor) write(name, text string) {
	old := e.raw(name)
	if endsInCRLF(plain.Decode(old)) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(old, byteOrderMark) {
		text = byteOrderMark + text
	}
	e.edits[name] = text
}

func isUTF16(text string) bool {
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
}

// endsInCRLF is false of a file with mixed line ends, whose lines are then left as they are.
func endsInCRLF(text string) bool {
	lines := strings.Count(text, "\n")
	return lines > 0 && strings.Count(text, "\r\n") == lines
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
