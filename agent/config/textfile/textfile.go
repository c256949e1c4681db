// Package textfile reads the small text files that people edit, as their
// editors save them, and writes them back in the same form.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	decoded, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", errors.New("is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8")
	}
	return lineEnds.Replace(string(decoded)), nil
}

// EncodeLike undoes Decode: it gives text the encoding and line ends of original.
func EncodeLike(original []byte, text string) ([]byte, error) {
	form := unicode.UTF8
	switch {
	case bytes.HasPrefix(original, []byte("\xef\xbb\xbf")):
		form = unicode.UTF8BOM
	case bytes.HasPrefix(original, []byte("\xff\xfe")):
		form = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(original, []byte("\xfe\xff")):
		form = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	before, err := form.NewDecoder().Bytes(original)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(before, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return form.NewEncoder().Bytes([]byte(text))
}
