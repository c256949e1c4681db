//go:build linux

package bench_test

import (
	"cmp"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/workflows"
)

var (
	breaks      = folderFlag("breaks", "search for each NAME.*.patch in this `folder`, on a clone of the repository NAME beside it")
	withBisect  = flag.Bool("bisect", true, "also time git bisect run, which a break that hangs or fails setup rules out")
	testTimeout = flag.Int("test-timeout", 300, "test_timeout_seconds for -breaks")
)

// BenchmarkSearch hides a break among 64 commits, and times the search for it beside `git bisect run`, both from the red
// result. The search must prove the culprit, and its revert must make the branch green.
func BenchmarkSearch(b *testing.B) {
	if *breaks == "" {
		b.Run("break=shop", func(b *testing.B) {
			repo := gittest.New(b, e2etest.Shop(e2etest.Sound))
			searchFor(b, repo, "", "sh test.sh", func() { repo.Write(gittest.Files{"cart.sh": e2etest.Broken}) })
		})
		return
	}
	patches, _ := filepath.Glob(filepath.Join(*breaks, "*.*.patch"))
	require.NotEmpty(b, patches, "no patch is in %s", *breaks)
	for _, patch := range patches {
		b.Run("break="+strings.TrimSuffix(filepath.Base(patch), ".patch"), func(b *testing.B) {
			name, _, _ := strings.Cut(filepath.Base(patch), ".")
			repo := gittest.At(b, filepath.Join(*breaks, name)).Clone()
			suites, err := workspace.DetectIn(b.Context(), repo.Dir, repo.Head())
			require.NoError(b, err)
			searchFor(b, repo, suites.SetupCommand(), suites.TestCommand(), func() { repo.Git("apply", patch) })
		})
	}
}

func searchFor(b *testing.B, repo *gittest.Repo, setup, test string, breakIt func()) {
	p := e2etest.In(b, repo)
	home, _ := os.UserHomeDir() // ooda gets another, in which rustup has no toolchain
	p.Env = append(p.Env, "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
	p.Write(gittest.Files{".git/info/exclude": "/config.json\n"})
	p.Set("safety.min_cycle_interval_minutes", "0", "forge", `{"kind": "local"}`, "progressive_complexity.current_level", "3", "on_red", `"revert"`,
		"setup_command", strconv.Quote(setup), "test_command", strconv.Quote(test), "test_timeout_seconds", strconv.Itoa(*testTimeout))
	r := newRig(b, p)
	ooda := func(args ...string) { // with no limit of time
		output, err := p.Command(args...).CombinedOutput()
		require.NoError(b, err, "%s", output)
	}
	ooda("run")
	require.Equal(b, state.Green, p.Status().Main.Verdict, p.Status().Main.Cause)
	good := p.Head()
	culprit := hideAmong(b, repo, breakIt)

	measured := figures{}
	if *withBisect {
		suite, took, named := bisect(b, repo.Clone(), setup, test, good)
		measured["suite-s"], measured["bisect-s"], measured["bisect-wrong"] = suite.Seconds(), took.Seconds(), 0
		if named != culprit { // a flaky test has misled it
			measured["bisect-wrong"] = 1
		}
	}
	ooda("run")
	status, cycle := p.Status(), decision(b, p.Dir, 2)
	require.Equal(b, culprit, status.Main.Culprit, "%s\n%+v", status.Main, status.Incident)
	id := fmt.Sprintf("2-%d", cycle.StartedAt.UnixMilli())
	trials, err := p.Home().Trials(id)
	require.NoError(b, err)
	measured["search-s"], measured["trials"] = r.took(workflows.SearchID(status.Project, id)).Seconds(), float64(len(trials)-1)
	if *withBisect {
		measured["ratio"] = measured["search-s"] / measured["bisect-s"]
	}

	require.Len(b, status.Approvals, 1, "%+v", status.Changes)
	ooda("approve", status.Approvals[0].ID)
	ooda("run")
	status = p.Status()
	require.True(b, status.Main.Verdict == state.Green && status.Totals.Spent == 0, "%s", status.Main)
	measured.report(b)
}

var sourceFile = regexp.MustCompile(`\.(go|py|js|rs)$`)

// hideAmong makes 64 commits. One, whose place follows from the benchmark's name, is the break; each other adds a comment to a source file.
func hideAmong(b *testing.B, repo *gittest.Repo, breakIt func()) (culprit string) {
	files := slices.DeleteFunc(strings.Fields(repo.Git("ls-files")), func(name string) bool {
		return !sourceFile.MatchString(name) || strings.Contains(name, "test") || strings.ContainsAny(name[:1], "._")
	})
	if len(files) == 0 {
		files = []string{"README.md"}
	}
	count := sized(64)
	for n := range count {
		if n == int(crc32.ChecksumIEEE([]byte(b.Name())))%count {
			breakIt()
			repo.Git("add", "--update")
			culprit = repo.Commit("Tidy up", nil)
			continue
		}
		file, mark := files[n%len(files)], "//"
		if strings.HasSuffix(file, ".py") {
			mark = "#"
		}
		repo.Commit(fmt.Sprint("Note ", n), gittest.Files{file: fmt.Sprintf("%s\n%s Note %d.\n", repo.Read(file), mark, n)})
	}
	return culprit
}

// bisect returns how long the test command takes, and `git bisect run` with it, in a clone that is set up and warm, and the commit that it names.
func bisect(b *testing.B, clone *gittest.Repo, setup, test, good string) (suite, took time.Duration, named string) {
	// Without -count, Go would not run the tests after a change of comments alone.
	test = `PATH="$PWD/.venv/bin:$PATH"; ` + strings.ReplaceAll(test, "go test ./", "go test -count=1 ./")
	shell := func(script string) error {
		command := exec.Command("sh", "-c", script)
		command.Dir, command.Env = clone.Dir, append(os.Environ(), "SUITE="+test+" || exit 1")
		return command.Run()
	}
	require.NoError(b, shell(setup))
	require.Error(b, shell(test))
	began := time.Now()
	require.Error(b, shell(test))
	suite, began = time.Since(began), time.Now()
	clone.Git("bisect", "start", "HEAD", good)
	require.NoError(b, shell(`git bisect run sh -c "$SUITE"`))
	return suite, time.Since(began), clone.Git("rev-parse", "refs/bisect/bad")
}
