// Package e2etest drives the real binary, with its embedded server and real
// git, for the end-to-end tests in the folders beside it.
package e2etest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/sandbox"
)

// HostConfinement returns how well this host confines commands.
func HostConfinement() sandbox.Capability { return sandbox.Probe(context.Background()) }

// Root returns the top folder of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Binary returns the path of ooda, built from the source tree. All test packages share one build.
// Under `go test -race` it has the race detector too.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err)
	return path
}

// race returns the flag that builds a program as this one was built: with the race detector or without.
func race() string {
	info, known := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", known && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

var build = sync.OnceValues(func() (string, error) {
	// Looking at the source tells `go test` that a cached result depends on it.
	err := filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && path != Root() {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
	if err != nil {
		return "", err
	}
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("ooda-e2e-%d-%.6x", os.Getuid(), sha256.Sum256([]byte(Root()+race()))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	path := filepath.Join(dir, "ooda")
	command := exec.Command("go", "build", race(), "-ldflags=-s -w", "-o", path, ".") // which does nothing if it is up to date
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building ooda: %w\n%s", err, output)
	}
	return path, nil
})
