//go:build linux

package bench_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
)

// BenchmarkCommands sets `status` and `halt` against `version`, which only starts the binary.
func BenchmarkCommands(b *testing.B) {
	p := e2etest.New(b, e2etest.Shop(e2etest.Broken))
	p.Set("test_command", `"sh test.sh"`, "safety.min_cycle_interval_minutes", "0")
	p.Ooda("run", "--cycles", "10")
	p.Set("safety.min_cycle_interval_minutes", "30")

	compare := func(b *testing.B, settle func(halted bool)) {
		var version, status, halt, afterDelete samples
		for range sized(50) {
			version.time(func() { p.Ooda("version") })
			status.time(func() { p.Ooda("status") })
			halt.time(func() { p.Ooda("halt") })
			settle(true)
			require.NoError(b, os.Remove(p.Path(safety.HaltFile)))
			afterDelete.time(func() { p.Ooda("status") }) // it waits to see whether git clean, which lifts no halt, took the file
			settle(false)
		}
		figures{
			"version-ms": version.median(), "status-ms": status.median(), "halt-ms": halt.median(),
			"status-ratio": status.median() / version.median(), "halt-ratio": halt.median() / version.median(),
			"status-after-delete-ms": afterDelete.median(),
		}.report(b)
	}
	b.Run("up=no", func(b *testing.B) { compare(b, func(bool) {}) })
	p.Up()
	b.Run("up=yes", func(b *testing.B) {
		compare(b, func(halted bool) {
			p.Await("it has looked", func(s *state.State) bool { return s.Halt.File == halted })
		})
	})
}
