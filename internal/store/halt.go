package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
)

const (
	haltName      = "HALT"
	maxHaltReason = 600
	maxHaltFile   = 4 << 10
	haltFooter    = "\n\nWritten by ooda. Remove this file, or run `ooda resume`, to go on.\n"
)

// Halt is a project's kill switch. It halts by existing, whatever it is, at any of its paths.
type Halt struct {
	Place
	Extra      string // the config's second path, absolute or relative to the tree; may be empty
	Configured bool   // the project has a config, so ooda may write in its tree
}

// HaltState is what one look at the halt file found.
type HaltState struct {
	Halted bool
	Reason string // one bounded line; never empty while halted
}

func (h Halt) treeFile() string { return filepath.Join(h.Tree, safety.HaltFile) }

func (h Halt) privateFile() string { return filepath.Join(h.Private, haltName) }

// ownPaths are those at which ooda may have written a halt.
func (h Halt) ownPaths() []string {
	return slices.Compact([]string{h.treeFile(), h.Home.Path(haltName), h.privateFile()})
}

func (h Halt) paths() []string {
	switch {
	case h.Extra == "":
		return h.ownPaths()
	case filepath.IsAbs(h.Extra):
		return append(h.ownPaths(), h.Extra)
	}
	return append(h.ownPaths(), filepath.Join(h.Tree, h.Extra))
}

// first returns the first of some paths that halts, with the error if that is because it cannot be checked.
func first(paths []string) (string, error) {
	for _, file := range paths {
		if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	return "", nil
}

// Exists reports whether the project is halted, cheaply enough to poll.
func (h Halt) Exists() bool {
	if file, err := first(h.paths()); file != "" {
		h.remember(file, err)
		return true
	}
	return h.vanished(false) != ""
}

// Read is Exists with the reason.
func (h Halt) Read() HaltState {
	var reason string
	if file, err := first(h.paths()); file != "" {
		h.remember(file, err)
		reason = haltReason(file, err)
	} else {
		reason = h.vanished(true)
	}
	return HaltState{Halted: reason != "", Reason: plain.Line(reason, maxHaltReason)}
}

func haltReason(file string, statErr error) string {
	if statErr != nil {
		return fmt.Sprintf("%s cannot be checked (%v), which counts as a halt", filepath.Base(file), errors.Unwrap(statErr))
	}
	text, _ := readRegular(file)
	reason, _, _ := strings.Cut(plain.Decode(text), haltFooter)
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
	defer h.Exists() // which remembers it
	if file, _ := first(h.ownPaths()); file != "" {
		return nil
	}
	// Every file system can store this time, and no later touch yields it.
	modified := time.Now().Add(-2 * time.Second).Truncate(2 * time.Second)
	text := haltText(plain.Line(reason, maxHaltReason), token, modified)
	if createOnce(h.Prepare(), text, modified) == nil {
		return nil
	}
	err := createOnce(h.Home.Path(haltName), text, modified)
	if file, _ := first(h.ownPaths()); err == nil || file != "" { // a full disk may still take an empty one
		return nil
	}
	if os.Rename(h.sparePath(), h.privateFile()) == nil {
		return nil
	}
	return fmt.Errorf("write the halt file: %w", err)
}

func (h Halt) sparePath() string { return filepath.Join(h.Private, "halt.spare") }

// KeepSpare sets aside a file that a rename makes the halt, on a disk that is too full for a new one.
func (h Halt) KeepSpare() {
	if !exists(h.sparePath()) {
		_ = os.WriteFile(h.sparePath(), []byte("halted while the disk was full"), 0o600) // the other ways remain
	}
}

// Claim makes a halt file that the agent wrote a person's, by touching it.
func (h Halt) Claim() {
	for _, file := range h.ownPaths() {
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
			_ = os.Chtimes(file, time.Now(), time.Now()) // it halts either way
		}
	}
}

// RemoveOwn removes a halt file only if Write made it with this token and
// nobody has changed it since. The empty token owns nothing.
func (h Halt) RemoveOwn(token string) (removed bool, err error) {
	for _, file := range h.ownPaths() {
		text, modified := readRegular(file)
		if reason, _, _ := strings.Cut(text, haltFooter); token != "" && text == haltText(reason, token, modified) {
			if err := removeDurably(file, os.Remove); err != nil {
				return removed, err
			}
			removed = true
			h.forget(file)
		}
	}
	return removed, nil
}

// Remove clears every path, whoever made it. A folder goes with its content only
// at a path of ours that no link leads to: a slip in the config must not delete a tree.
func (h Halt) Remove() (err error) {
	for _, file := range h.paths() {
		remove := os.Remove
		if slices.Contains(h.ownPaths(), file) && !throughLink(h.Tree, file) {
			remove = os.RemoveAll
		}
		err = errors.Join(err, removeDurably(file, remove))
	}
	err = errors.Join(err, removeDurably(h.seenPath(), os.Remove))
	h.Prepare()
	return err
}
