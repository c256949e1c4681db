package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	databaseFile  = "temporal.db"
	versionFile   = "temporal.schema"
	schemaVersion = sqlite.Version + "/" + sqlite.VisibilityVersion

	// retention is how long the UI can show a closed workflow. Nothing else reads one.
	retention = 72 * time.Hour
)

// prepareDatabase leaves a whole database of our schema in dir, or refuses. One of an earlier schema is retired.
func prepareDatabase(ctx context.Context, dir string) error {
	file := filepath.Join(dir, databaseFile)
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && info.Size() == 0:
		return createDatabase(dir)
	case err != nil:
		return err
	}
	recorded, err := os.ReadFile(filepath.Join(dir, versionFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch found := strings.TrimSpace(string(recorded)); {
	case laterSchema(found):
		return fmt.Errorf("%s gives the database's schema as %.20q, and this ooda has %q: upgrade ooda, or %s",
			versionFile, found, schemaVersion, startAfresh(dir))
	case found != schemaVersion: // each project goes on from its snapshot
		if err := moveAside(dir); err != nil {
			return err
		}
		return createDatabase(dir)
	}
	if err := os.Chmod(file, 0o600); err != nil {
		return err
	}
	// The server would report a fault with pages of text on stderr, or with calls that time out.
	return Check(ctx, dir)
}

// laterSchema reports whether a recorded version is that of a later server than ours.
func laterSchema(recorded string) bool {
	parse := func(version string) []int {
		n := make([]int, 4)
		_, _ = fmt.Sscanf(version, "%d.%d/%d.%d", &n[0], &n[1], &n[2], &n[3]) // what is no number stays 0
		return n
	}
	return slices.Compare(parse(recorded), parse(schemaVersion)) > 0
}

func startAfresh(dir string) string {
	return fmt.Sprintf("move %s away, and the project goes on from its snapshot", filepath.Join(dir, databaseFile))
}

// createDatabase builds the database under another name and moves it into place
// last, so that a crash leaves either none or a whole one.
func createDatabase(dir string) error {
	if err := removeLeftovers(dir); err != nil {
		return err
	}
	draft := filepath.Join(dir, databaseFile+"-draft")
	f, err := os.OpenFile(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600) // SQLite gives its own files this mode too
	if err != nil {
		return err
	}
	err = errors.Join(fillDatabase(draft), f.Sync(), f.Close())
	if err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	if err := renameio.WriteFile(filepath.Join(dir, versionFile), []byte(schemaVersion+"\n"), 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(dir, databaseFile))
}

// removeLeftovers clears a draft, and the log of a database that is gone, which
// SQLite would otherwise apply to the new one.
func removeLeftovers(dir string) error {
	for _, suffix := range []string{"-draft", "-wal", "-shm", "-journal"} {
		if err := os.Remove(filepath.Join(dir, databaseFile+suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func fillDatabase(file string) error {
	store := sqlConfig(file, "memory", "off")
	if err := sqlite.SetupSchema(store); err != nil {
		return err
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, Namespace, false, nil)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	return sqlite.CreateNamespaces(store, namespace)
}

func sqlConfig(file, journal, synchronous string) *config.SQL {
	return &config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: (&url.URL{Path: file}).EscapedPath(), // it becomes part of a file: URI
		ConnectAttributes: map[string]string{
			"mode":         "rw",
			"journal_mode": journal,
			"synchronous":  synchronous,
			"busy_timeout": "10000",
			// The plugin keeps each connection for the life of the process, by its
			// settings. This pragma, which SQLite ignores, keeps a later start from
			// getting a connection to a file that has since been replaced.
			"ooda_connection": "c" + rand.Text(),
		},
	}
}

const (
	retiredFolder = "temporal.retired"
	// retireWait allows for another process that is retiring the same database.
	retireWait = 5 * time.Second
)

// Exists reports whether dir holds a database.
func Exists(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, databaseFile))
	return err == nil
}

// Retire moves dir's database aside, so that no later server wakes the workflows
// in it. It returns ErrRunning if a server has the database.
func Retire(ctx context.Context, dir string) error {
	if !Exists(dir) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, retireWait)
	defer cancel()
	lock := flock.New(filepath.Join(dir, lockFile))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return ErrRunning
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if !Exists(dir) {
		return nil
	}
	return moveAside(dir)
}

func moveAside(dir string) error {
	aside := filepath.Join(dir, retiredFolder)
	if err := errors.Join(os.RemoveAll(aside), os.Mkdir(aside, 0o700)); err != nil {
		return err
	}
	for _, name := range []string{databaseFile, databaseFile + "-wal", databaseFile + "-shm", versionFile} {
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
