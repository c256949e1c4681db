package github

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ooda/ooda/internal/store"
)

const (
	maxStoredFiles = 4000
	maxStoredBytes = 128 << 20
	pruneEvery     = 64 // saves
	storedSuffix   = ".entry"
)

// cache keeps values between attempts, one private file each. When it is full
// the least recently used go.
type cache struct {
	dir   string
	saves atomic.Int64
}

func (s *cache) file(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(s.dir, hex.EncodeToString(sum[:])+storedSuffix)
}

// load reports whether a sound value was found.
func (s *cache) load(key string, into any) bool {
	data, err := os.ReadFile(s.file(key))
	if err != nil || json.Unmarshal(data, into) != nil {
		return false
	}
	_ = os.Chtimes(s.file(key), time.Time{}, time.Now()) // orders pruning, no more
	return true
}

func (s *cache) save(key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if s.saves.Add(1)%pruneEvery == 1 {
		defer s.prune(maxStoredFiles, maxStoredBytes)
	}
	return store.WriteFile(s.file(key), data)
}

// prune does what it can; the next one tries again.
func (s *cache) prune(maxFiles int, maxBytes int64) {
	entries, _ := os.ReadDir(s.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		// The pattern also fits the temporary files that a crash leaves.
		ours, _ := filepath.Match("*"+storedSuffix+"*", entry.Name())
		if info, err := entry.Info(); ours && err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, file := range files {
		if size += file.Size(); i >= maxFiles || size > maxBytes {
			_ = os.Remove(filepath.Join(s.dir, file.Name()))
		}
	}
}

// remember stands in for an ETag where a read has none, as with GraphQL: it
// reads again only when version has changed. An empty version always reads.
func remember[T any](s *cache, key, version string, read func() (T, error)) (T, error) {
	if version == "" {
		return read()
	}
	key += " " + version
	var saved T
	if s.load(key, &saved) {
		return saved, nil
	}
	value, err := read()
	if err == nil {
		_ = s.save(key, value) // if this fails, the next call reads again
	}
	return value, err
}
