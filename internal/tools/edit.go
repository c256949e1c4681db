package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"
)

func (c checkout) write(name, content string) (string, error) {
	old, err := c.loadText(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := refuseOurText(name, old, content); err != nil {
		return "", err
	}
	if old != "" && content != "" {
		if content, err = c.asStored(name, old, content); err != nil {
			return "", err
		}
	}
	if old != "" && content == old {
		return name + " is unchanged. FileWrite keeps a file's line endings and how it ends; Bash can change those.", nil
	}
	if err := c.store(name, content); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(content), name), c.noteShown(name, content, true)
}

// store replaces a file in one step and keeps its mode.
func (c checkout) store(name, content string) error {
	if len(content) > maxFileBytes {
		return fmt.Errorf("%s would be over %d MiB, too large for the file tools", name, maxFileBytes>>20)
	}
	mode := fs.FileMode(0o644)
	switch info, err := c.root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		if err := c.root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", name)
	default:
		mode = info.Mode().Perm()
	}
	return renameio.WriteFile(name, []byte(content), mode, renameio.WithRoot(c.root), renameio.WithStaticPermissions(mode))
}

func withEndings(text, ending string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", ending)
}

func (c checkout) edit(name string, args arguments) (string, error) {
	if args.OldString == *args.NewString {
		return "", errors.New("old_string and new_string are the same, so nothing would change")
	}
	text, err := c.loadText(name)
	if err != nil {
		return "", err
	}
	if !utf8.ValidString(text) && !isASCII(args.OldString+*args.NewString) {
		return "", errNotUTF8(name)
	}
	// A model assumes that the last line ends like the others, so lend it an ending.
	lent := ""
	if !strings.HasSuffix(text, "\n") {
		lent = endingAt(text, len(text))
	}
	text += lent
	var found [][]int
	// Text decoded from JSON is valid UTF-8, so only a huge one fails to compile, and matches nothing.
	old, err := compileAnyEndings(args.OldString)
	if err == nil {
		found = old.FindAllStringIndex(text, -1)
	}
	switch {
	case len(found) == 0:
		return "", fmt.Errorf("old_string is not in %s. %s", name, nearest(c.displayLines(text), args.OldString))
	case len(found) > 1 && !bool(args.ReplaceAll):
		return "", fmt.Errorf("old_string is in %s %d times (at %s); add the lines around the one you mean, or set replace_all",
			name, len(found), lineNumbers(text, found))
	case len(found)*len(*args.NewString) > maxFileBytes:
		return "", fmt.Errorf("the edit would add over %d MiB to %s", maxFileBytes>>20, name)
	}
	edited, err := replace(text, found, *args.NewString)
	if err == nil {
		err = refuseOurText(name, text, edited)
	}
	if err != nil {
		return "", err
	}
	if err := c.store(name, strings.TrimSuffix(edited, lent)); err != nil {
		return "", err
	}
	return fmt.Sprintf("Edited %s at %s.", name, lineNumbers(text, found)), nil
}

// replace puts a text in the place of each span, with the line endings that the file has there.
func replace(text string, spans [][]int, with string) (string, error) {
	var out strings.Builder
	done := 0
	for _, span := range spans {
		old, ending := text[span[0]:span[1]], "\n"
		if strings.Contains(old+with, "\n") {
			ending = endingAt(text, span[0])
		}
		if withEndings(old, ending) != old {
			return "", errors.New("those lines end in both CRLF and LF, which an edit would not keep: edit one line at a time")
		}
		out.WriteString(text[done:span[0]] + withEndings(with, ending))
		done = span[1]
	}
	return out.String() + text[done:], nil
}

// endingAt returns the ending of the line that holds an offset or, if that has none, of the line before.
func endingAt(text string, at int) string {
	end := strings.LastIndexByte(text[:at], '\n')
	if next := strings.IndexByte(text[at:], '\n'); next >= 0 {
		end = at + next
	}
	if end > 0 && text[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// compileAnyEndings matches text literally, whichever line endings it or the file has.
func compileAnyEndings(text string) (*regexp.Regexp, error) {
	return regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(withEndings(text, "\n")), "\n", `\r?\n`))
}

func lineNumbers(text string, spans [][]int) string {
	const shown = 10
	var numbers []string
	for _, span := range spans[:min(len(spans), shown)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(text[:span[0]], "\n")))
	}
	if len(spans) == 1 {
		return "line " + numbers[0]
	}
	if len(spans) > shown {
		numbers = append(numbers, "and more")
	}
	return "lines " + strings.Join(numbers, ", ")
}
