package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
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
