//go:build linux

package bench_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
)

// BenchmarkSoak runs cycles back to back in one `ooda up`, with a new commit to test every tenth.
// It logs memory and disk at each tenth of the way.
func BenchmarkSoak(b *testing.B) {
	const retentionMiB, commitEvery = 1, 10
	p := e2etest.New(b, e2etest.Shop(e2etest.Sound))
	p.Set("test_command", `"seq 2000; sh test.sh"`, "safety.min_cycle_interval_minutes", "0", "saturation.auto_halt", "false",
		"retention.max_mb", fmt.Sprint(retentionMiB))
	up, home := p.Up(), p.Home()
	cycles, got := sized(500)*commitEvery, figures{}
	for n := commitEvery; n <= cycles; n += commitEvery {
		awaitCycles(b, n, p.Dir)
		p.Commit("Count", gittest.Files{"README.md": fmt.Sprintln(n)})
		if n%(cycles/10) != 0 {
			continue
		}
		got = figures{
			"anon-MiB":      memoryMiB(b, up.PID(), "RssAnon:"),
			"database-MiB":  (kibIn(b, home.Path("temporal.db")) + kibIn(b, home.Path("temporal.db-wal"))) / 1024,
			"journal-KiB":   kibIn(b, home.Path("journal")),
			"outputs-KiB":   kibIn(b, home.Path("cycles")),
			"snapshot-KiB":  kibIn(b, home.SnapshotPath()),
			"checkouts-KiB": kibIn(b, filepath.Join(strings.TrimPrefix(p.Env[0], "HOME="), "cache")),
		}
		row := fmt.Sprint("cycle ", n)
		for _, unit := range slices.Sorted(maps.Keys(got)) {
			row += fmt.Sprintf(", %.0f %s", got[unit], unit)
		}
		b.Log(row)
	}
	require.Zero(b, snapshot(b, p.Dir).Failures)
	require.Less(b, got["snapshot-KiB"], 256.0)
	require.Less(b, got["outputs-KiB"], 2*retentionMiB*1024.0, "it is pruned at intervals")
	got.report(b)
}
