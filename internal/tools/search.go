package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/permissions"
)

const (
	maxMatches    = 200
	maxMatchBytes = 400
	maxListed     = 500
	maxVisited    = 200_000
	maxGlobBytes  = 512
	maxGlobBraces = 4 // each multiplies the work of matching
)

// installed are folders of dependencies and caches. A search enters one only if it names it.
var installed = []string{"node_modules", ".venv", "venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"}

// results collects lines up to a limit.
type results struct {
	lines []string
	limit int
	cut   bool
}

// add reports whether there was room.
func (r *results) add(line string) bool {
	r.cut = len(r.lines) == r.limit
	if !r.cut {
		r.lines = append(r.lines, line)
	}
	return !r.cut
}

func (r *results) String() string {
	text := strings.Join(r.lines, "\n")
	switch {
	case r.cut:
		return text + "\n[stopped here; narrow the pattern or the path to see the rest]"
	case text == "":
		return "No matches."
	}
	return text
}

func (c checkout) glob(ctx context.Context, start, pattern string) (string, error) {
	found := &results{limit: maxListed}
	err := c.walk(ctx, start, pattern, found, func(name string, _ fs.DirEntry) { found.add(name) })
	return found.String(), err
}

func (c checkout) grep(ctx context.Context, start string, args arguments) (string, error) {
	pattern, note := compileSearch(args.Pattern)
	found := &results{limit: maxMatches}
	err := c.walk(ctx, start, args.Glob, found, func(name string, entry fs.DirEntry) {
		if !entry.Type().IsRegular() {
			return
		}
		text, err := c.loadText(name)
		prefix, _ := pattern.LiteralPrefix()
		// Only a file that matches is worth redacting.
		if err == nil && strings.Contains(text, prefix) && slices.ContainsFunc(splitLines(text), pattern.MatchString) {
			search(ctx, pattern, name, c.displayLines(text), found)
		}
	})
	return note + found.String(), err
}

// compileSearch takes a pattern that is no regular expression, such as "add(", as plain text.
func compileSearch(text string) (pattern *regexp.Regexp, note string) {
	pattern, err := regexp.Compile(text)
	if err == nil {
		return pattern, ""
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxLineBytes)], "")
	return regexp.MustCompile(regexp.QuoteMeta(text)), fmt.Sprintf("[searched as plain text: %v]\n", err)
}

func search(ctx context.Context, pattern *regexp.Regexp, name string, lines []string, found *results) {
	for i, line := range lines {
		if ctx.Err() != nil || pattern.MatchString(line) && !found.add(fmt.Sprintf("%s:%d:%s", name, i+1, plain.Clip(line, maxMatchBytes))) {
			return
		}
	}
}

// walk visits, in order, the files under start that match a glob and may be
// shown, until found is full. It follows no links.
func (c checkout) walk(ctx context.Context, start, glob string, found *results, visit func(string, fs.DirEntry)) error {
	matches, err := c.compileGlob(start, glob)
	if err != nil {
		return err
	}
	visited := 0
	return fs.WalkDir(c.root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		visited++
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && name == start:
			return err
		case found.cut || visited > maxVisited:
			found.cut = true
			return fs.SkipAll
		case entry.IsDir() && name != start && c.skips(name, glob):
			return fs.SkipDir
		case !entry.IsDir() && matches(name) && permissions.OffLimits(name) == "" && c.Readable(name):
			visit(name, entry)
		}
		return nil
	})
}

func (c checkout) skips(dir, glob string) bool {
	base := path.Base(dir)
	switch {
	case permissions.OffLimits(dir) != "":
		return true
	case strings.Contains(glob, base+"/"):
		return false
	}
	_, err := c.root.Lstat(path.Join(dir, "CACHEDIR.TAG")) // how Cargo and others mark a cache
	return err == nil || slices.Contains(installed, base)
}

// compileGlob matches a glob from the root or from start, and one without a slash at any depth.
func (c checkout) compileGlob(start, glob string) (func(name string) bool, error) {
	if glob = c.relative(glob); glob == "." {
		glob = "*"
	}
	if len(glob) > maxGlobBytes || strings.Count(glob, "{") > maxGlobBraces || !doublestar.ValidatePattern(glob) {
		return nil, errors.New("the file pattern is malformed or too complex; use one like src/**/*.{js,ts}")
	}
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	return func(name string) bool {
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob, strings.TrimPrefix(name, start+"/"))
	}, nil
}
