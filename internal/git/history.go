package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

const (
	// recentCommits is how far FindTrailer looks back.
	recentCommits = 2000

	modeNone       = "000000"
	modeExecutable = "100755"
	modeSymlink    = "120000"
	modeSubmodule  = "160000"
)

var fullID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// checkIDs admits only full object ids, which git cannot take for options or ranges.
func checkIDs(ids ...string) error {
	for _, id := range ids {
		if !fullID.MatchString(id) {
			return fault.Finalf("%q is not a commit id: all 40 hexadecimal digits are needed", id)
		}
	}
	return nil
}

// history reads commits, for both Repo and Checkout. It looks at no work tree.
type history struct{ git runner }

// CommitInfo describes a commit. Its text is whatever the author wrote.
type CommitInfo struct{ SHA, Author, Subject string }

// Log lists at most limit commits that to has and from lacks, newest first.
// An empty from means the whole history.
func (h history) Log(ctx context.Context, from, to string, limit int) ([]CommitInfo, error) {
	args := []string{"log", "-z", "--format=%H%n%an%n%s", "--max-count=" + strconv.Itoa(limit), to}
	if err := checkIDs(to, cmp.Or(from, to)); err != nil {
		return nil, err
	}
	if from != "" {
		args = append(args, "^"+from)
	}
	records, err := h.git.records(ctx, append(args, "--")...)
	var commits []CommitInfo
	for _, record := range records {
		sha, rest, _ := strings.Cut(record, "\n")
		author, subject, _ := strings.Cut(rest, "\n")
		commits = append(commits, CommitInfo{SHA: sha, Author: author, Subject: subject})
	}
	return commits, err
}

// IsShallow reports whether older commits were left out of the clone.
func (h history) IsShallow(ctx context.Context) (bool, error) {
	answer, err := h.git.line(ctx, "rev-parse", "--is-shallow-repository")
	return answer == "true", err
}

// Parents returns the parents of a commit and of its newest ancestors, up to limit in all.
func (h history) Parents(ctx context.Context, head string, limit int) (map[string][]string, error) {
	if err := checkIDs(head); err != nil {
		return nil, err
	}
	listed, err := h.git.line(ctx, "rev-list", "--parents", "--date-order", "--max-count="+strconv.Itoa(limit), head, "--")
	parents := map[string][]string{}
	for line := range strings.Lines(listed) {
		ids := strings.Fields(line)
		parents[ids[0]] = ids[1:]
	}
	return parents, err
}

// IsAncestor reports whether descendant is ancestor or builds on it.
func (h history) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	if err := checkIDs(ancestor, descendant); err != nil {
		return false, err
	}
	return h.git.ask(ctx, "merge-base", "--is-ancestor", ancestor, descendant)
}

// MergeBase returns the newest commit that two others share, or "".
func (h history) MergeBase(ctx context.Context, a, b string) (string, error) {
	if err := checkIDs(a, b); err != nil {
		return "", err
	}
	return h.git.lookup(ctx, "merge-base", a, b)
}

// ReadFile returns the first limit bytes of a file in a commit. Where there is
// no regular file, a symbolic link included, the error is fs.ErrNotExist.
func (h history) ReadFile(ctx context.Context, commit, path string, limit int) ([]byte, error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	entries, err := h.entries(ctx, "ls-tree", "-z", commit, "--", path)
	if err != nil {
		return nil, err
	}
	if len(entries) != 1 || entries[0].path != path || !strings.HasPrefix(entries[0].mode, "100") {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	data, err := h.git.withLimit(max(limit, 0)).run(ctx, "cat-file", "blob", entries[0].id)
	if errors.Is(err, errTooLarge) {
		return data, nil
	}
	return data, err
}

// FindTrailer returns the newest of head's recent first-parent commits that
// ends in the trailer "key: value", or "" if none does.
func (h history) FindTrailer(ctx context.Context, head, key, value string) (string, error) {
	if err := checkIDs(head); err != nil {
		return "", err
	}
	records, err := h.git.withConfig("trailer.separators=:").records(ctx, "log", "-z", "--first-parent",
		"--max-count="+strconv.Itoa(recentCommits), "--format=%H%n%(trailers:only,unfold)", head, "--")
	for _, record := range records {
		if lines := strings.Split(record, "\n"); slices.Contains(lines[1:], key+": "+value) {
			return lines[0], nil
		}
	}
	return "", err
}

// ChangedPath is a path that differs between two commits.
type ChangedPath struct {
	Path      string
	Modified  bool // both have it
	Submodule bool
}

// ChangedPaths lists what differs between two commits, without reading any file.
func (h history) ChangedPaths(ctx context.Context, from, to string) ([]ChangedPath, error) {
	if err := checkIDs(from, to); err != nil || from == to {
		return nil, err
	}
	deltas, err := h.deltas(ctx, from, to, "--no-renames")
	paths := make([]ChangedPath, len(deltas))
	for i, d := range deltas {
		paths[i] = ChangedPath{Path: d.new.path, Modified: d.status == 'M', Submodule: d.old.mode == modeSubmodule || d.new.mode == modeSubmodule}
	}
	return paths, err
}

// resolve returns the id that a revision names, or "" if it names nothing.
func (h history) resolve(ctx context.Context, revision string) (string, error) {
	return h.git.lookup(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision)
}

// TreeID returns the id of a commit's files, or "" if there is no such commit.
func (h history) TreeID(ctx context.Context, commit string) (string, error) {
	return h.resolve(ctx, commit+"^{tree}")
}

// entry is a file, link or submodule in a tree.
type entry struct{ mode, id, path string }

func (h history) files(ctx context.Context, tree string) ([]entry, error) {
	return h.entries(ctx, "ls-tree", "-r", "-z", tree)
}

func (h history) entries(ctx context.Context, args ...string) ([]entry, error) {
	records, err := h.git.records(ctx, args...)
	entries := make([]entry, 0, len(records))
	for _, record := range records {
		meta, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(meta); len(fields) == 3 {
			entries = append(entries, entry{mode: fields[0], id: fields[2], path: path})
		}
	}
	return entries, err
}

// delta is one path's difference between two trees.
type delta struct {
	status   byte // A, D, M, R or T
	old, new entry
}

func (h history) deltas(ctx context.Context, from, to, renames string) ([]delta, error) {
	records, err := h.git.records(ctx, "diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", renames, from, to)
	var deltas []delta
	for len(records) > 0 {
		fields := strings.Fields(strings.TrimPrefix(records[0], ":"))
		names := 1
		if len(fields) == 5 && fields[4][0] == 'R' {
			names = 2
		}
		if len(fields) != 5 || len(records) <= names {
			return nil, fmt.Errorf("git diff-tree gave the unexpected record %q", records[0])
		}
		deltas = append(deltas, delta{
			status: fields[4][0],
			old:    entry{mode: fields[0], id: fields[2], path: records[1]},
			new:    entry{mode: fields[1], id: fields[3], path: records[names]},
		})
		records = records[1+names:]
	}
	return deltas, err
}
