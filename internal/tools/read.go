package tools

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"
)

const (
	maxFileBytes = 16 << 20
	maxPageLines = 2000
	maxLineBytes = minRoom - 2*noteBytes // so that any page holds a line
)

// load reads a whole regular file. It never waits, as opening a named pipe would.
func load(root *os.Root, name string) ([]byte, error) {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; Glob lists its files", name)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is over %d MiB, too large for the file tools", name, maxFileBytes>>20)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

var keyFile = regexp.MustCompile(`^\s*(-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-)`)

// loadText reads a file that is fit for the model: no binary, and no private key under another name.
func (c checkout) loadText(name string) (string, error) {
	data, err := load(c.root, name)
	switch {
	case err != nil:
		return "", err
	case bytes.IndexByte(data, 0) >= 0:
		return "", fmt.Errorf("%s is binary, or text in UTF-16; the file tools work on UTF-8", name)
	case keyFile.Match(data):
		return "", fmt.Errorf("%s is a private key, which file tools never touch", name)
	}
	return string(data), nil
}

// displayLines splits a file as the model sees it. It redacts the whole first,
// since a page, a match or a clipped line may show only a part of a secret.
func (r Runner) displayLines(text string) []string {
	return splitLines(r.clean(strings.TrimPrefix(text, byteOrderMark)))
}

const byteOrderMark = "\uFEFF"

func splitLines(text string) []string {
	return strings.Split(strings.TrimSuffix(withEndings(text, "\n"), "\n"), "\n")
}

func (c checkout) read(name string, args arguments) (string, error) {
	text, err := c.loadText(name)
	if err != nil || text == "" {
		return "(the file is empty)", err
	}
	lines := c.displayLines(text)
	shown, err := c.page(lines, args)
	if err != nil {
		return "", err
	}
	// A page that is not all of the file ends with a note, and not with a line.
	whole := strings.HasSuffix(shown, "\n") && !slices.ContainsFunc(lines, func(line string) bool { return len(line) > maxLineBytes })
	if !utf8.ValidString(text) {
		shown = notUTF8 + shown
	}
	return shown, c.noteShown(name, text, whole)
}

const notUTF8 = "[this file is not UTF-8: \uFFFD stands for bytes that cannot be shown]\n"

// page shows as many whole lines as fit, with their numbers, and says where to read on.
func (r Runner) page(lines []string, args arguments) (string, error) {
	from, limit := max(int(args.Offset), 1), int(args.Limit)
	if from > len(lines) {
		return "", fmt.Errorf("offset %d is past the end: there are %d lines", from, len(lines))
	}
	if limit <= 0 {
		limit = maxPageLines
	}
	var out strings.Builder
	to := from - 1
	for ; to < min(len(lines), from-1+limit); to++ {
		line := numberedLine(to+1, lines[to])
		if out.Len()+len(line) > r.Room-noteBytes {
			break
		}
		out.WriteString(line)
	}
	switch {
	case to < len(lines):
		fmt.Fprintf(&out, "[lines %d-%d of %d; read on with offset %d]", from, to, len(lines), to+1)
	case from > 1:
		fmt.Fprintf(&out, "[lines %d-%d of %d]", from, to, len(lines))
	}
	return out.String(), nil
}

func numberedLine(n int, line string) string { return fmt.Sprintf("%d\t%s\n", n, shorten(line)) }

func shorten(line string) string {
	if len(line) <= maxLineBytes {
		return line
	}
	at := boundary(line, maxLineBytes)
	return fmt.Sprintf("%s[%d more bytes of this line are not shown]", line[:at], len(line)-at)
}
