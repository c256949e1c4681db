// Package textfile reads the small text files that people edit, as their
// editors save them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/ooda/ooda/agent/plain"
)

// MaxSize is the size in bytes of the largest file that Read takes.
const MaxSize = 1 << 20

// Read returns a regular file's bytes. Its errors leave naming the file to the caller.
func Read(path string) ([]byte, error) {
	// Opening a named pipe would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, unreadable(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if len(data) > MaxSize {
		return nil, errors.New("is larger than the limit of 1 MiB")
	}
	return data, nil
}

func unreadable(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot be read: %w", err)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode turns UTF-8, or UTF-16 with a byte order mark, into text whose lines end in "\n".
func Decode(data []byte) (string, error) {
	text := plain.Decode(data)
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", errors.New("is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8")
	}
	return lineEnds.Replace(text), nil
}
