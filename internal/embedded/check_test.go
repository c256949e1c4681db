package embedded

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/internal/testenv"
)

const childLocks = "OODA_TEST_LOCK_FILE"

func holdWriteLock(file string) {
	db, err := sql.Open("sqlite", file+"?_txlock=immediate&_pragma=busy_timeout=60000")
	if err != nil {
		panic(err)
	}
	tx, err := db.Begin()
	if err != nil {
		panic(err)
	}
	fmt.Println("locked")
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = tx.Rollback()
}

// lockDatabase has another process hold the write lock.
func lockDatabase(t *testing.T, dir string) (pid int, release func()) {
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childLocks+"="+filepath.Join(dir, databaseFile)), os.Stderr
	stdin, err := child.StdinPipe()
	require.NoError(t, err)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	release = sync.OnceFunc(func() { _, _ = stdin.Close(), child.Wait() })
	t.Cleanup(release)
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return child.Process.Pid, release
}

func TestAnyZeroedPageIsNamedWithTheRemedy(t *testing.T) {
	t.Parallel()
	used, dir := t.TempDir(), t.TempDir()
	server := start(t, Options{Dir: used})
	run, c, stop := attach(t, server.Info().Address)
	require.NoError(t, c.SignalWorkflow(t.Context(), "echo", "", "say", strings.Repeat("several pages ", 1000)))
	result(t, run)
	require.NoError(t, Check(t.Context(), used), "while it runs")
	stop()
	server.Stop()

	db, err := sql.Open("sqlite", filepath.Join(used, databaseFile))
	require.NoError(t, err)
	file := filepath.Join(dir, databaseFile)
	_, err = db.Exec("VACUUM INTO ?", file) // which leaves no page unused
	require.NoError(t, err)
	require.NoError(t, db.Close())
	require.NoError(t, os.WriteFile(filepath.Join(dir, versionFile), []byte(schemaVersion), 0o600))
	require.NoError(t, Check(t.Context(), dir))
	sound, err := os.ReadFile(file)
	require.NoError(t, err)

	const pageSize = 4096
	for at := 0; at < len(sound); at += pageSize {
		damaged := slices.Clone(sound)
		clear(damaged[at : at+pageSize])
		require.NoError(t, os.WriteFile(file, damaged, 0o600))
		_, err := Start(t.Context(), Options{Dir: dir})
		require.ErrorContains(t, err, "temporal.db is damaged", "page %d", at/pageSize+1)
		assert.ErrorContains(t, err, "move "+file+" away")
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestAZeroedPageThatIsNotInUseIsNoDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, prepareDatabase(t.Context(), dir))
	db, err := sql.Open("sqlite", filepath.Join(dir, databaseFile))
	require.NoError(t, err)
	_, err = db.Exec("PRAGMA secure_delete = on; CREATE TABLE gone AS SELECT randomblob(100000); DROP TABLE gone")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	assert.NoError(t, Check(t.Context(), dir))
}

func TestAWriteLockIsNamedAtTheStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, prepareDatabase(t.Context(), dir))
	_, release := lockDatabase(t, dir)
	_, err := Start(t.Context(), Options{Dir: dir})
	require.ErrorContains(t, err, "another program holds a write lock on "+filepath.Join(dir, databaseFile))
	assert.NotContains(t, err.Error(), "damaged")
	release()
	start(t, Options{Dir: dir})
}

// lines is a log's destination.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestAWriteLockIsNamedWhileRunning(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	dir, logged := t.TempDir(), make(lines, 100)
	server := start(t, Options{Dir: dir, Log: slog.New(slog.NewTextHandler(logged, nil))})
	run, c, _ := attach(t, server.Info().Address)
	pid, release := lockDatabase(t, dir)
	named := fmt.Sprintf("another program (process %d) holds a write lock on %s", pid, filepath.Join(dir, databaseFile))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "other", TaskQueue: "queue"}, echoSignal)
	require.ErrorContains(t, err, named)
	select {
	case line := <-logged:
		assert.Contains(t, line, named)
	case <-ctx.Done():
		require.Fail(t, "nothing was logged")
	}

	release()
	require.NoError(t, c.SignalWorkflow(ctx, "echo", "", "say", "free"))
	assert.Equal(t, "free", result(t, run))
}
