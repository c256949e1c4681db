//go:build linux

package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
)

var repository = folderFlag("repository", "measure check-tests on a clone of this `folder`, with the commands that init detects")

// BenchmarkCheckTests sets a whole cycle of check-tests, on a new commit, against the bare test command.
// Its repositories are two of our own dependencies, which are on every machine that has built ooda.
func BenchmarkCheckTests(b *testing.B) {
	if *repository != "" {
		p := e2etest.In(b, gittest.At(b, *repository).Clone())
		p.Ooda("init")
		compareTests(b, p)
		return
	}
	modules := [][2]string{{"uuid", "github.com/google/uuid"}, {"go-toml", "github.com/pelletier/go-toml/v2"}}
	if testing.Short() {
		modules = modules[:1]
	}
	for _, module := range modules {
		b.Run("repository="+module[0], func(b *testing.B) {
			source, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module[1]).Output()
			require.NoError(b, err)
			repo := gittest.Empty(b)
			require.NoError(b, os.CopyFS(repo.Dir, os.DirFS(strings.TrimSpace(string(source)))))
			repo.Git("add", "--force", ".")
			repo.Commit("Import", nil)
			p := e2etest.In(b, repo)
			p.Set("test_command", `"go test ./..."`)
			compareTests(b, p)
		})
	}
}

func compareTests(b *testing.B, p *e2etest.Project) {
	p.Set("safety.min_cycle_interval_minutes", "0", "saturation.auto_halt", "false", "forge", `{"kind": "local"}`)
	cfg, _, err := config.Load(p.Dir)
	require.NoError(b, err)
	// Without -count, both sides would only read Go's cache of results.
	cfg.TestCommand = strings.ReplaceAll(cfg.TestCommand, "go test ./", "go test -count=1 ./")
	p.Set("test_command", strconv.Quote(cfg.TestCommand))
	shell := func(script string) {
		command := exec.Command("bash", "-c", `PATH="$PWD/.venv/bin:$PATH"; `+script)
		command.Dir = p.Dir
		output, err := command.CombinedOutput()
		require.NoError(b, err, "%s", output)
	}
	shell(cfg.SetupCommand)
	r := newRig(b, p)

	var bare, cycles samples
	var passed int
	for n := 1; n <= 1+sized(11); n++ {
		p.Commit("Move on", gittest.Files{"NOTES.txt": fmt.Sprint(n)})
		bare.time(func() { shell(cfg.TestCommand) })
		p.Ooda("run")
		cycles = append(cycles, r.cycleTook(p.Dir, n))
		run := decision(b, p.Dir, n).Runs[0]
		require.True(b, run.Tests != nil && run.Tests.Green, run.Summary)
		passed = run.Tests.Passed
	}
	bare, cycles = bare[1:], cycles[1:] // the first of each had a cold cache
	figures{"bare-ms": bare.median(), "cycle-ms": cycles.median(), "allowed-ms": 1.1*bare.median() + 500, "tests": float64(passed)}.report(b)
}
