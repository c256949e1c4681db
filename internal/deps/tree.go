package deps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

const (
	exitNotFound = 127
	reasonBytes  = 240
	outputBytes  = 4 << 10
)

// Tree is a checkout in which the tools work.
type Tree struct {
	Dir   string
	Paths []string // that git tracks
	// Run runs a shell script at the top of the tree, confined, with the network.
	Run func(ctx context.Context, script string) (Output, error)
}

// Output is how a script ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// folder is one project's part of a tree.
type folder struct {
	tree Tree
	dir  string
}

// run runs a script that needs a tool, and returns its standard output.
func (f folder) run(ctx context.Context, tool, script string) (string, error) {
	out, err := f.try(ctx, tool, script)
	if err == nil && out.Code != 0 {
		err = out.refusal(tool)
	}
	return out.Stdout, err
}

// try is run for a tool that does not exit with 0 whenever it has worked.
func (f folder) try(ctx context.Context, tool, script string) (Output, error) {
	out, err := f.tree.Run(ctx, fmt.Sprintf("set -e\ncommand -v %s >/dev/null || exit %d\ncd %s\n%s", tool, exitNotFound, quote("./"+f.dir), script))
	if err == nil && out.Code == exitNotFound && out.Stderr == "" {
		err = refusef("%s is not installed: put it on the worker's PATH", tool)
	}
	return out, err
}

// progressLines matches the lines in which the tools tell of their progress.
var progressLines = regexp.MustCompile(`(?m)^\s*(go: (downloading|finding|found)|npm (warn|notice)|npm (error|ERR!) A complete log|Using CPython|Updating|Locking|Download(ing|ed)|hint:|warning:).*\n?|^npm (error|ERR!)`)

func (o Output) refusal(tool string) error {
	words := strings.Join(strings.Fields(progressLines.ReplaceAllString(o.Stderr, "")), " ")
	return &Refusal{
		Reason: fmt.Sprintf("%s failed: %s", tool, plain.Line(cmp.Or(words, fmt.Sprintf("status %d", o.Code)), reasonBytes)),
		Output: plain.Tail(o.Stderr, outputBytes),
	}
}

func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = plain.ShellQuote(word)
	}
	return strings.Join(quoted, " ")
}

// read returns a file of the folder. No link leads it out of the tree.
func (f folder) read(name string) ([]byte, error) {
	root, err := os.OpenRoot(f.tree.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	data, err := root.ReadFile(path.Join(f.dir, name))
	if err != nil {
		return nil, f.unreadable(name, err)
	}
	return data, nil
}

// edit rewrites a file on disk, and reports whether that has changed it.
func (f folder) edit(name string, change func(text string) (string, error)) (bool, error) {
	data, err := f.read(name)
	if err != nil {
		return false, err
	}
	file := path.Join(f.dir, name)
	e := editor{edits: Edits{file: string(data)}}
	before := e.read(file)
	after, err := change(before)
	if err != nil || after == before {
		return false, err
	}
	e.write(file, after)
	return true, e.edits.Write(f.tree.Dir)
}

// decode reads a file into a value.
func (f folder) decode(name string, unmarshal func([]byte, any) error, into any) error {
	data, err := f.read(name)
	if err != nil {
		return err
	}
	if err := unmarshal([]byte(plain.Decode(data)), into); err != nil {
		return f.unreadable(name, err)
	}
	return nil
}

func (f folder) unreadable(name string, err error) error {
	return refusef("%s cannot be read: %s", path.Join(f.dir, name), plain.Line(err.Error(), reasonBytes))
}

// files lists the folder's files that match, but for those below another lockfile of the same name.
func (f folder) files(pattern, lockfile string) (names []string) {
	var others []string
	for _, file := range f.tree.Paths {
		if dir := path.Dir(file); path.Base(file) == lockfile && dir != f.dir && isWithin(file, f.dir) {
			others = append(others, dir)
		}
	}
	for _, file := range f.tree.Paths {
		matches, _ := path.Match(pattern, path.Base(file))
		if matches && isOwn(file) && isWithin(file, f.dir) && !slices.ContainsFunc(others, func(dir string) bool { return isWithin(file, dir) }) {
			names = append(names, strings.TrimPrefix(file, f.dir+"/"))
		}
	}
	return names
}
