package stack

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// Tree is the files of a commit.
type Tree interface {
	Names() []string // sorted
	Read(ctx context.Context, names []string) ([]string, error)
}

// repository reads each file once. It keeps the first error, and the files read as empty from then on.
type repository struct {
	names     []string
	load      func(names []string) ([]string, error)
	texts     map[string]string
	err       error
	installed func(program string) bool
}

// folder is one folder of the repository. Its methods take and give paths relative to it.
type folder struct {
	*repository
	dir string
}

func (f folder) at(dir string) folder { return folder{f.repository, path.Join(f.dir, dir)} }

func (f folder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(f.names, path.Join(f.dir, name))
		return found
	})
}

// read joins the texts of those of the files that exist.
func (f folder) read(names ...string) string { return strings.Join(f.readEach(names), "\n") }

func (f folder) readEach(names []string) (texts []string) {
	var unread []string
	for _, name := range names {
		if _, known := f.texts[path.Join(f.dir, name)]; !known && f.has(name) {
			unread = append(unread, path.Join(f.dir, name))
		}
	}
	if len(unread) > 0 && f.err == nil {
		var loaded []string
		loaded, f.err = f.load(unread)
		for i, text := range loaded {
			f.texts[unread[i]] = plain.Decode(text)
		}
	}
	for _, name := range names {
		texts = append(texts, f.texts[path.Join(f.dir, name)])
	}
	return texts
}

// foreign reports whether a folder holds other people's code, or tests' data.
func foreign(name string) bool {
	return strings.ContainsAny(name[:1], "._") && name != "__tests__" ||
		slices.Contains([]string{"node_modules", "vendor", "third_party", "testdata", "fixtures", "venv"}, name)
}

// find returns the files at any depth whose base names match. It stays out of
// foreign folders, and of those that hold one of the boundaries, which are other projects.
func (f folder) find(match func(name string) bool, boundaries ...string) (found []string) {
	prefix := strings.TrimPrefix(f.dir+"/", "./")
	first, _ := slices.BinarySearch(f.names, prefix)
	for _, name := range f.names[first:] {
		name, inside := strings.CutPrefix(name, prefix)
		if !inside {
			break
		}
		if match(path.Base(name)) && !slices.ContainsFunc(parents(name), func(dir string) bool {
			return foreign(path.Base(dir)) || f.at(dir).has(boundaries...)
		}) {
			found = append(found, name)
		}
	}
	return found
}

// parents returns the folders above a path, nearest first and without the top.
func parents(name string) (dirs []string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// contains reports whether a path is dir or lies below it.
func contains(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// relative returns the path of a folder below f.
func (f folder) relative(below folder) string { return strings.TrimPrefix(below.dir, f.dir+"/") }

// above returns the nearest folder above f for which a condition holds.
func (f folder) above(holds func(folder) bool) (folder, bool) {
	for f.dir != "." {
		if f = f.at(".."); holds(f) {
			return f, true
		}
	}
	return f, false
}

// command makes a command run in the folder.
func (f folder) command(command string) string {
	if f.dir == "." || command == "" {
		return command
	}
	return "(cd " + plain.ShellQuote("./"+f.dir) + " && " + command + ")"
}
