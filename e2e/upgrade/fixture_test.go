package upgrade_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
)

func fixturePath(name string) string { return filepath.Join("testdata", firstRelease, name+".tar.gz") }

// pack stores a project's folder as a fixture. It never replaces one.
func (r *release) pack(name string) {
	t := r.t
	require.NoFileExists(t, fixturePath(name), "a release's fixtures are never made again")
	if name != "busy" { // which keeps the database's write-ahead log, at several times the size
		db, err := sql.Open("sqlite", r.Path(releaseState+"/temporal.db"))
		require.NoError(t, err)
		_, err = db.ExecContext(t.Context(), "PRAGMA wal_checkpoint(TRUNCATE)")
		require.NoError(t, errors.Join(err, db.Close()))
	}
	var file bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&file, gzip.BestCompression)
	require.NoError(t, err)
	archive := tar.NewWriter(zipper)
	require.NoError(t, errors.Join(archive.AddFS(os.DirFS(r.Dir)), archive.Close(), zipper.Close()))
	require.NoError(t, os.MkdirAll(filepath.Dir(fixturePath(name)), 0o755))
	require.NoError(t, os.WriteFile(fixturePath(name), file.Bytes(), 0o644))
}

// unpack returns a copy of a fixture's project.
func unpack(t *testing.T, name string) *e2etest.Project {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	file, err := os.ReadFile(fixturePath(name))
	require.NoError(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return e2etest.In(t, gittest.At(t, dir))
		}
		require.NoError(t, err)
		if header.ModTime.After(time.Now()) { // Temporal would hold every timer until then
			t.Skipf("this machine's clock is earlier than the fixture, which is of %s", header.ModTime)
		}
		path, info := filepath.Join(dir, header.Name), header.FileInfo()
		if info.IsDir() {
			require.NoError(t, os.Mkdir(path, info.Mode().Perm()))
			continue
		}
		data, err := io.ReadAll(archive)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, data, info.Mode().Perm()))
	}
}
