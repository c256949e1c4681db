package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/fault"
)

// cacheTag tells backup programs to skip a folder: https://bford.info/cachedir/.
const cacheTag = "Signature: 8a477f597d28d172789f06886806bc55\n"

// cacheRoot returns the folder for every project's checkouts. Express and other
// tools refuse files below a dot folder, so ~/ooda-cache stands in for ~/.cache/ooda.
func cacheRoot() (string, error) {
	userCache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for checkouts: %w; set XDG_CACHE_HOME or HOME", err)
	}
	resolved := userCache
	if target, err := filepath.EvalSymlinks(userCache); err == nil {
		resolved = target
	}
	if home, err := os.UserHomeDir(); err == nil && strings.Contains(resolved, "/.") && strings.HasPrefix(userCache, filepath.Clean(home)+"/.") {
		root := filepath.Join(home, "ooda-cache")
		tag := filepath.Join(root, "CACHEDIR.TAG")
		if exists(tag) && unix.Access(root, unix.W_OK) == nil || os.MkdirAll(root, 0o700) == nil && os.WriteFile(tag, []byte(cacheTag), 0o600) == nil {
			return root, nil
		}
	}
	return filepath.Join(userCache, "ooda"), nil
}

func makeCacheFolder(dir string) error {
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = unix.Access(dir, unix.W_OK)
	}
	for _, lasting := range []error{unix.EACCES, unix.EPERM, unix.EROFS, unix.ENOTDIR, unix.ENOENT} {
		if errors.Is(err, lasting) {
			return fault.Finalf("the folder for checkouts cannot be written (%v): set XDG_CACHE_HOME or HOME to one that can", lasting)
		}
	}
	if err != nil {
		return fmt.Errorf("make the cache folder: %w", err)
	}
	return nil
}

// CheckCache proves that a project's checkouts can be made.
func CheckCache(projectDir string) error {
	dir, err := CacheDir(projectDir)
	if err != nil {
		return err
	}
	return makeCacheFolder(filepath.Dir(dir))
}
