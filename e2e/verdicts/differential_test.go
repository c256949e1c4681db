package verdicts_test

import (
	"cmp"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
)

var (
	seed          = flag.Uint64("seed", 1, "the seed of the series of commits")
	commits       = flag.Int("commits", 0, "how many commits to make for each runner; by default 4, or 12 with OODA_TEST_LONG")
	limit         = flag.Duration("limit", 0, "if set, each series ends after so long, however few commits it has made")
	searchMinutes = flag.Float64("search", 0, "search.max_minutes; by default a search ends with its verdict")
	only          = flag.String("runner", "", "the runners to test, with commas between; by default all that are installed")
)

// tally counts one series.
type tally struct {
	commits, green, red, noTests           int // by the runner's verdict
	falseGreen, falseRed, wrongTests       int
	unknown                                int // where the runner gave a verdict
	changes, selfMerged, wronglySelfMerged int
}

func TestVerdictsAreTheRunnersOwn(t *testing.T) {
	for _, r := range runners {
		if *only != "" && !slices.Contains(strings.Split(*only, ","), r.name) {
			continue
		}
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			s := newSeries(t, r)
			count := 4
			if testenv.Long() {
				count = 12
			}
			for began := time.Now(); s.commits < cmp.Or(*commits, count) && (*limit == 0 || time.Since(began) < *limit); {
				s.step()
			}
			t.Logf("%s, seed %d: %+v", r.name, *seed, s.tally)
			assert.Less(t, float64(s.unknown), 0.02*float64(s.commits), "unknown where the runner gave a verdict")
		})
	}
}

// series is one repository, to which mutations are committed one after the other.
type series struct {
	*agent
	tally
	runner  runner
	install string
	project *project
	random  *rand.Rand
	tree    gittest.Files
	last    truth
}

func newSeries(t *testing.T, r runner) *series {
	needs(t, r.program)
	installed := os.Getenv("OODA_TEST_RUNNERS")
	if r.install != "" && installed == "" {
		t.Skipf("set OODA_TEST_RUNNERS to a folder whose node_modules or venv holds %s, as .ci/run does", r.name)
	}
	s := &series{runner: r, project: newProject(), install: strings.ReplaceAll(r.install, "$RUNNERS", "'"+installed+"'")}
	s.random = rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(r.name)))))
	s.tree = r.files(s.project)
	s.agent = newAgent(t, gittest.Files{".gitignore": "*.out\n"})
	if r.install != "" {
		s.set("setup_command", s.install)
		s.set("sandbox.read_paths", []string{installed})
	}
	s.set("search.max_minutes", *searchMinutes)
	s.Commit("Begin", s.tree)
	s.compare("the first commit")
	assert.Equal(t, state.Green, s.last.verdict, s.last.output)
	return s
}

// step makes a commit. Every other one, by chance, is first put to the gates as a change of ooda's own.
func (s *series) step() {
	before := s.project.active()
	what := strings.Join(s.project.mutate(s.random, s.last.verdict == state.Red), ", ")
	tree := s.runner.files(s.project)
	edits := gittest.Files{}
	for _, version := range []gittest.Files{s.tree, tree} {
		for file := range version {
			if s.tree[file] != tree[file] {
				edits[file] = tree[file]
			}
		}
	}
	s.tree = tree
	s.stage(edits)
	selfMerges := false
	if s.random.IntN(2) == 0 && len(edits) > 0 {
		s.tally.changes++
		selfMerges = s.propose() == ""
	}

	s.Commit(what, nil)
	if s.runner.flagsInCommand {
		s.set("test_command", either(s.project.quiet || s.project.stop, s.runner.command(s.project), config.Auto))
	}
	what = fmt.Sprintf("seed %d, commit %d: %s", *seed, s.commits, what)
	s.compare(what)
	if selfMerges {
		s.selfMerged++
		lost := slices.DeleteFunc(before, func(id string) bool { return slices.Contains(s.last.ran, id) })
		if s.last.verdict != state.Green || len(lost) > 0 {
			s.wronglySelfMerged++
			s.t.Errorf("%s: it would merge by itself, and a fresh clone is %s, with these no longer run: %v\n%s", what, s.last.verdict, lost, s.last.output)
		}
	}
}

var testID = regexp.MustCompile(`case\d{4}`)

func (s *series) compare(what string) {
	s.last = askRunner(s.t, s.Repo, s.install, s.runner.command(s.project))
	ours, theirs := s.test(), s.last
	failing := testID.FindAllString(strings.Join(s.failing(), " "), -1)
	slices.Sort(failing)
	s.commits++
	*map[state.Verdict]*int{state.Green: &s.green, state.Red: &s.red, state.Unknown: &s.noTests}[theirs.verdict]++
	report := s.t.Errorf
	switch {
	case ours.Verdict == theirs.verdict && (ours.Verdict != state.Red || slices.Equal(failing, theirs.failing)):
		return
	case ours.Verdict == theirs.verdict:
		s.wrongTests++
	case ours.Verdict == state.Green:
		s.falseGreen++
	case ours.Verdict == state.Red:
		s.falseRed++
	default:
		s.unknown++
		report = s.t.Logf
	}
	report("%s\nooda: %s\nthe runner: %s, failing %v\n$ %s\n%s", what, ours, theirs.verdict, theirs.failing, s.runner.command(s.project), theirs.output)
}
