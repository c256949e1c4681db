package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

func (c checkout) write(name, content string) (string, error) {
	if old, err := c.loadText(name); err == nil && lineEnding(old) == "\r\n" {
		content = withEndings(content, "\r\n")
	}
	if err := c.store(name, content); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(content), name), nil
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

// lineEnding returns the ending of most of the lines in text.
func lineEnding(text string) string {
	if 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") {
		return "\r\n"
	}
	return "\n"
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
	// A model assumes that the last line ends like the others, so lend it an ending.
	ending, lent := lineEnding(text), ""
	if !strings.HasSuffix(text, "\n") {
		lent = ending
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
	edited := old.ReplaceAllLiteralString(text, withEndings(*args.NewString, ending))
	if err := c.store(name, strings.TrimSuffix(edited, lent)); err != nil {
		return "", err
	}
	return fmt.Sprintf("Edited %s at %s.", name, lineNumbers(text, found)), nil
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
