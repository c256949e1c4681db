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
	maxMatches    = 300 // lines, with their context
	maxMatchBytes = 400
	maxListed     = 500
	maxVisited    = 200_000
	maxGlobBytes  = 512
	maxGlobBraces = 4 // each multiplies the work of matching
)

// installed are folders of dependencies and caches. A search enters one only if it names it.
var installed = []string{"node_modules", ".venv", "venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"}

// results collects lines until it has too many, or too many bytes.
type results struct {
	lines       []string
	limit, room int
	cut         bool
}

func (r Runner) results(limit int) *results { return &results{limit: limit, room: r.Room - noteBytes} }

func (r *results) add(line string) {
	r.room -= len(line) + 1
	r.cut = len(r.lines) == r.limit || r.room < 0
	if !r.cut {
		r.lines = append(r.lines, line)
	}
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
	found := c.results(maxListed)
	err := c.walk(ctx, start, pattern, found, func(name string, _ fs.DirEntry) { found.add(name) })
	return found.String(), err
}

func (c checkout) grep(ctx context.Context, start string, args arguments) (string, error) {
	pattern, note := compileSearch(args.Pattern)
	found := c.results(maxMatches)
	err := c.walk(ctx, start, args.Glob, found, func(name string, entry fs.DirEntry) {
		if !entry.Type().IsRegular() {
			return
		}
		text, err := c.loadText(name)
		prefix, _ := pattern.LiteralPrefix()
		// Only a file that matches is worth redacting.
		if err == nil && strings.Contains(text, prefix) && slices.ContainsFunc(splitLines(strings.TrimPrefix(text, byteOrderMark)), pattern.MatchString) {
			search{pattern, int(args.Context), found}.in(ctx, name, c.displayLines(text))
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
	return regexp.MustCompile(regexp.QuoteMeta(text)), fmt.Sprintf("[searched as plain text: %s]\n", plain.Line(err.Error(), noteBytes/2))
}

// search is one Grep, which shows some lines of context on each side of a match.
type search struct {
	pattern *regexp.Regexp
	context int
	found   *results
}

// in adds a file's matches as grep prints them: path:line:text, context as path-line-text, and -- between groups.
func (s search) in(ctx context.Context, name string, lines []string) {
	around, next := max(s.context, 0), 0 // next is the first line not yet shown
	for i, line := range lines {
		if ctx.Err() != nil || s.found.cut {
			return
		}
		if !s.pattern.MatchString(line) {
			continue
		}
		from := max(i-around, next)
		if around > 0 && len(s.found.lines) > 0 && (next == 0 || from > next) {
			s.found.add("--")
		}
		for next = from; next < min(i+around+1, len(lines)) && !s.found.cut; next++ {
			mark := "-"
			if s.pattern.MatchString(lines[next]) {
				mark = ":"
			}
			s.found.add(fmt.Sprintf("%s%s%d%s%s", name, mark, next+1, mark, plain.Clip(lines[next], maxMatchBytes)))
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
