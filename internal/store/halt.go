package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
)

const (
	maxHaltReason = 600
	maxHaltFile   = 4 << 10
	haltFooter    = "\n\nWritten by ooda. Remove this file, or run `ooda resume`, to go on.\n"
)

// Halt is a project's kill switch. It halts by existing, whatever it is.
type Halt struct {
	Dir   string // the project's folder
	Extra string // a second path that halts, absolute or relative to Dir; may be empty
}

// HaltState is what one look at the halt file found.
type HaltState struct {
	Halted bool
	Reason string // one bounded line; never empty while halted
}

func (h Halt) file() string { return filepath.Join(h.Dir, filepath.FromSlash(safety.HaltFile)) }

func (h Halt) paths() []string {
	switch {
	case h.Extra == "":
		return []string{h.file()}
	case filepath.IsAbs(h.Extra):
		return []string{h.file(), h.Extra}
	}
	return []string{h.file(), filepath.Join(h.Dir, h.Extra)}
}

// Exists reports whether the project is halted, cheaply enough to poll. A path
// that cannot be checked halts too.
func (h Halt) Exists() bool {
	for _, file := range h.paths() {
		if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return false
}

// Look is Exists with the reason.
func (h Halt) Look() HaltState {
	for _, file := range h.paths() {
		_, err := os.Lstat(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		return HaltState{Halted: true, Reason: plain.Line(haltReason(file, err), maxHaltReason)}
	}
	return HaltState{}
}

func haltReason(file string, statErr error) string {
	if statErr != nil {
		return fmt.Sprintf("%s cannot be checked (%v), which counts as a halt", filepath.Base(file), errors.Unwrap(statErr))
	}
	text, _ := readRegular(file)
	reason, _, _ := strings.Cut(strings.TrimPrefix(text, "\ufeff"), haltFooter)
	if strings.TrimSpace(reason) == "" {
		return filepath.Base(file) + " exists and gives no reason"
	}
	return reason
}

// readRegular returns the start of a regular file and its modification time.
// Anything else reads as empty: a pipe would block, and a link could lead to a
// file whose text must not be shown.
func readRegular(file string) (string, time.Time) {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return "", time.Time{}
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", time.Time{}
	}
	text, _ := io.ReadAll(io.LimitReader(f, maxHaltFile)) // a part is as good as the whole
	return string(text), info.ModTime()
}

// haltText seals the reason and the file's time, so that a person who edits or
// merely touches our file has made it theirs.
func haltText(reason, token string, modified time.Time) string {
	seal := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", reason, token, modified.UnixNano()))
	return fmt.Sprintf("%s%stoken: %s\nseal: %x\n", reason, haltFooter, plain.Line(token, 200), seal[:8])
}

// Write halts the project, durably. A halt file that is already there stays as
// it is. The token lets RemoveOwn know this file again.
func (h Halt) Write(reason, token string) error {
	file := h.file()
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// Every file system can store this time, and no later touch yields it.
	modified := time.Now().Add(-2 * time.Second).Truncate(2 * time.Second)
	if err := createOnce(file, haltText(plain.Line(reason, maxHaltReason), token, modified), modified); err != nil {
		return fmt.Errorf("write the halt file: %w", err)
	}
	return nil
}

// RemoveOwn removes the halt file only if Write made it with this token and
// nobody has changed it since. The empty token owns nothing.
func (h Halt) RemoveOwn(token string) (removed bool, err error) {
	text, modified := readRegular(h.file())
	reason, _, _ := strings.Cut(text, haltFooter)
	if token == "" || text != haltText(reason, token, modified) {
		return false, nil
	}
	if err := removeDurably(h.file(), os.Remove); err != nil {
		return false, err
	}
	return true, nil
}

// Remove clears both paths, whoever made them. A folder at the second path goes
// only if it is empty, since a slip in the config must not delete a tree.
func (h Halt) Remove() error {
	err := removeDurably(h.file(), os.RemoveAll)
	for _, extra := range h.paths()[1:] {
		err = errors.Join(err, removeDurably(extra, os.Remove))
	}
	return err
}
