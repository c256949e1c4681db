package git

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/ooda/ooda/internal/filetree"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isFolder is false for a link to one.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// readTrimmed returns "" for a file that cannot be read.
func readTrimmed(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(text), 0o644)
}

func shortHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:20])
}

// ensureFolder makes path a real folder that we can work in, whatever was there.
func ensureFolder(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return grant(path, info, 0o700)
	}
	if err := filetree.RemoveAll(path); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o755)
}

func grant(path string, info fs.FileInfo, need fs.FileMode) error {
	if info.Mode().Perm()&need == need {
		return nil
	}
	return os.Chmod(path, info.Mode().Perm()|need)
}
