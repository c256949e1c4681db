//go:build linux

package bench_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
)

var repository = folderFlag("repository", "measure check-tests on a clone of the repository in this `folder`, or of each one below it, with the commands that init detects")

// BenchmarkCheckTests sets a whole cycle of check-tests, on a new commit, against the bare test command in a clean tree.
// Its own repositories are two of our dependencies, which are on every machine that has built ooda, and one with a large node_modules.
func BenchmarkCheckTests(b *testing.B) {
	if *repository != "" {
		found, _ := filepath.Glob(filepath.Join(*repository, ".git"))
		if len(found) == 0 {
			found, _ = filepath.Glob(filepath.Join(*repository, "*", ".git"))
		}
		require.NotEmpty(b, found, "no repository is in %s", *repository)
		for _, dotGit := range found {
			b.Run("repository="+filepath.Base(filepath.Dir(dotGit)), func(b *testing.B) {
				clone := gittest.At(b, filepath.Dir(dotGit)).Clone()
				suites, err := workspace.DetectIn(b.Context(), clone.Dir, clone.Head())
				require.NoError(b, err)
				compareTests(b, clone, suites.SetupCommand(), suites.TestCommand())
			})
		}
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
			compareTests(b, repo, "", "go test ./...")
		})
	}
	packages := sized(5000)
	b.Run(fmt.Sprintf("node_modules=%d", 10*packages), func(b *testing.B) {
		install := fmt.Sprintf(`mkdir node_modules && cd node_modules && seq %d | xargs mkdir && for p in *; do for f in 0 1 2 3 4 5 6 7 8 9; do echo $p > $p/$f.js; done; done`, packages)
		compareTests(b, gittest.New(b, gittest.Files{".gitignore": "node_modules\n"}), install, "mkdir node_modules/.cache$$")
	})
}

func compareTests(b *testing.B, repo *gittest.Repo, setup, test string) {
	// Without -count, the bare command would only read Go's cache of results.
	test = strings.ReplaceAll(test, "go test ./", "go test -count=1 ./")
	p, own := e2etest.In(b, repo), repo.Clone()
	home, _ := os.UserHomeDir() // ooda gets another, in which rustup has no toolchain
	p.Env = append(p.Env, "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
	p.Set("safety.min_cycle_interval_minutes", "0", "saturation.auto_halt", "false", "forge", `{"kind": "local"}`,
		"setup_command", strconv.Quote(setup), "test_command", strconv.Quote(test))
	shell := func(script string) {
		command := exec.Command("bash", "-c", `PATH="$PWD/.venv/bin:$PATH"; `+script)
		command.Dir = own.Dir
		output, err := command.CombinedOutput()
		require.NoError(b, err, "%s", output)
	}
	shell(setup)
	clean := []string{"clean", "-ffdxq"} // but for what setup made
	for made := range strings.Lines(own.Git("ls-files", "--others", "--directory")) {
		clean = append(clean, "--exclude=/"+strings.TrimSpace(made))
	}
	r := newRig(b, p)

	var bare, cycles samples
	var passed int
	for n := 1; n <= 1+sized(11); n++ {
		p.Commit("Move on", gittest.Files{"NOTES.txt": fmt.Sprint(n)})
		own.Git("pull", "--quiet", "--ff-only")
		own.Git(clean...)
		bare.time(func() { shell(test) })
		p.Ooda("run")
		cycles = append(cycles, r.cycleTook(p.Dir, n))
		run := decision(b, p.Dir, n).Runs[0]
		require.True(b, run.Tests != nil && run.Tests.Green, run.Summary)
		passed = run.Tests.Passed
	}
	bare, cycles = bare[1:], cycles[1:] // the first of each had a cold cache
	figures{"bare-ms": bare.median(), "cycle-ms": cycles.median(), "allowed-ms": 1.1*bare.median() + 500, "tests": float64(passed)}.report(b)
}
