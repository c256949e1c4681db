package embedded

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// errCorrupt is damage that a check found, rather than a query that it broke.
var errCorrupt = errors.New("malformed")

// Check reports a database in dir that is damaged, or that another program has
// locked. A server may be running on it. No database is no fault.
func Check(ctx context.Context, dir string) error {
	if !Exists(dir) {
		return nil
	}
	file := filepath.Join(dir, databaseFile)
	err := checkFile(ctx, file)
	var code int
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff // the primary result code
	}
	switch {
	case err == nil, ctx.Err() != nil:
		return ctx.Err()
	case code == sqlite3.SQLITE_BUSY:
		return lockedError(file, "another program")
	case code == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB, errors.Is(err, errCorrupt):
		return fmt.Errorf("%s is damaged (%w): %s", databaseFile, err, startAfresh(dir))
	default:
		return fmt.Errorf("%s cannot be used (%w): if it is damaged, %s", databaseFile, err, startAfresh(dir))
	}
}

func checkFile(ctx context.Context, file string) error {
	db, err := sql.Open("sqlite", fmt.Sprintf("file:%s?mode=rw&_pragma=busy_timeout=%d",
		(&url.URL{Path: file}).EscapedPath(), lockPatience.Milliseconds()))
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if _, err := db.ExecContext(ctx, "BEGIN IMMEDIATE; ROLLBACK"); err != nil {
		return err
	}
	var report string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&report); err != nil {
		return err
	}
	if report != "ok" {
		return fmt.Errorf("%w: %s", errCorrupt, strings.TrimPrefix(report, "*** in database main ***\n"))
	}
	// The last page of a long value has no structure for quick_check to miss.
	// Finding blank pages is cheap, so dbstat is asked only if there are any.
	var page int
	err = db.QueryRowContext(ctx, `
		WITH blank AS MATERIALIZED (SELECT pgno FROM sqlite_dbpage WHERE data = zeroblob(length(data)))
		SELECT pageno FROM (SELECT 1 FROM blank LIMIT 1) CROSS JOIN dbstat WHERE pageno IN blank`).Scan(&page)
	if err == nil {
		return fmt.Errorf("%w: page %d is all zeros", errCorrupt, page)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}
