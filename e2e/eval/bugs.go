package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// source is a line of the list. With no commit it stands for the repository's newest fixes.
type source struct{ url, commit string }

// bug is an upstream fix. Its parent with its tests is the repository to mend.
type bug struct {
	name, url, commit string
	clone             string
}

// mostLines is the most source that a commit may change, to be taken for one fix.
const mostLines = 50

var (
	hash       = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
	testFile   = regexp.MustCompile(`(^|/)(tests?|testing|testdata|fixtures|specs?|__tests__|__snapshots__)/|(^|[/._-])(tests?|spec)\.\w+$|(^|/)(test_[^/]*|conftest)\.py$`)
	sourceFile = regexp.MustCompile(`\.(go|py|[cm]?[jt]sx?|rs|sh)$`)
	saysFix    = regexp.MustCompile(`(?i)\b(bug)?fix`)
	saysChore  = regexp.MustCompile(`(?i)\b(typos?|lint\w*|style|docs?|tests?)\b`)
)

func readList(file string, args []string) (sources []source, err error) {
	lines := args
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		lines = slices.Concat(strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n"), args)
	}
	for _, line := range lines {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		url, commit, pinned := strings.Cut(line, "#")
		if url[0] == '-' || pinned && !hash.MatchString(commit) {
			return nil, fmt.Errorf("%q is no bug: write URL, or URL#COMMIT with the fix's hash, and put flags first", line)
		}
		sources = append(sources, source{url, commit})
	}
	if len(sources) == 0 {
		return nil, errors.New("name the bugs: repositories' URLs as arguments, or a file of them with -bugs")
	}
	return sources, nil
}

// findBugs clones each repository once, into dir.
func findBugs(ctx context.Context, dir string, sources []source, newest int) (bugs []bug, err error) {
	clones := map[string]string{}
	for _, s := range sources {
		if clones[s.url] == "" {
			clones[s.url] = filepath.Join(dir, strconv.Itoa(len(clones)))
			if _, err := git(ctx, "", "clone", "--quiet", "--bare", "--", s.url, clones[s.url]); err != nil {
				return nil, err
			}
		}
		commits, err := s.commits(ctx, clones[s.url], newest)
		if err != nil {
			return nil, err
		}
		for _, commit := range commits {
			if !slices.ContainsFunc(bugs, func(b bug) bool { return b.commit == commit }) {
				name := strings.TrimSuffix(path.Base(s.url), ".git") + "-" + commit[:7]
				bugs = append(bugs, bug{name: name, url: s.url, commit: commit, clone: clones[s.url]})
			}
		}
	}
	return bugs, nil
}

func (s source) commits(ctx context.Context, clone string, newest int) ([]string, error) {
	if s.commit != "" {
		full, err := git(ctx, clone, "rev-parse", "--verify", "--quiet", s.commit+"^{commit}")
		if err != nil {
			return nil, fmt.Errorf("%s has no commit %s", s.url, s.commit)
		}
		return []string{full}, nil
	}
	log, err := git(ctx, clone, "log", "--max-count=1000", "--min-parents=1", "--no-merges", "--no-renames", "--numstat", "--format=%x00%H %s")
	if err != nil {
		return nil, err
	}
	fixes := smallFixes(log)
	if len(fixes) == 0 {
		return nil, fmt.Errorf("no recent commit of %s looks like a small fix with a test: name one as URL#COMMIT", s.url)
	}
	return fixes[:min(newest, len(fixes))], nil
}

// smallFixes picks from a log the commits that call themselves a fix, and change a test and a little source.
func smallFixes(log string) (commits []string) {
	for entry := range strings.SplitSeq(log, "\x00") {
		header, files, _ := strings.Cut(entry, "\n")
		commit, subject, _ := strings.Cut(header, " ")
		tested, lines := false, 0
		for line := range strings.SplitSeq(files, "\n") {
			switch stat := strings.SplitN(line, "\t", 3); {
			case len(stat) < 3:
			case testFile.MatchString(stat[2]):
				tested = true
			case sourceFile.MatchString(stat[2]):
				added, _ := strconv.Atoi(stat[0]) // a binary has no count
				deleted, _ := strconv.Atoi(stat[1])
				lines += added + deleted
			}
		}
		if tested && lines > 0 && lines <= mostLines && saysFix.MatchString(subject) && !saysChore.MatchString(subject) {
			commits = append(commits, commit)
		}
	}
	return commits
}

// makeRepository makes the fix's parent in dir, and commits the fix's tests on top. Nothing else of the fix is there.
func (b bug) makeRepository(ctx context.Context, dir string) error {
	parent := b.commit + "^"
	tests, err := changedTests(ctx, b.clone, parent, b.commit)
	if err != nil || len(tests) == 0 {
		return cmp.Or[error](err, unsuitable("it changes no test"))
	}
	if err := copyHistory(ctx, b.clone, parent, dir); err != nil {
		return err
	}
	patch := dir + ".patch"
	defer func() { _ = os.Remove(patch) }()
	if _, err := git(ctx, b.clone, append([]string{"diff-tree", "--binary", "--output=" + patch, parent, b.commit, "--"}, tests...)...); err != nil {
		return err
	}
	if _, err := git(ctx, dir, "apply", "--index", "--whitespace=nowarn", patch); err != nil {
		return err
	}
	_, err = git(ctx, dir, "commit", "--quiet", "--message=Add tests")
	return err
}
