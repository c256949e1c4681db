package stack

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const maxFileBytes = 1 << 20

// folder is one folder of the repository. What cannot be read counts as absent.
type folder struct {
	files     fs.FS
	dir       string
	installed func(program string) bool
}

func (f folder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := fs.Stat(f.files, path.Join(f.dir, name))
		return err == nil
	})
}

func (f folder) read(name string) string {
	name = path.Join(f.dir, name)
	if info, err := fs.Stat(f.files, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := f.files.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return strings.TrimPrefix(string(data), "\ufeff")
}

// folders lists the subfolders that are neither hidden nor another repository.
func (f folder) folders() (subs []folder) {
	entries, _ := fs.ReadDir(f.files, f.dir)
	for _, entry := range entries {
		sub := f
		sub.dir = path.Join(f.dir, entry.Name())
		if entry.IsDir() && !strings.ContainsAny(entry.Name()[:1], "._") && !sub.has(".git", "pyvenv.cfg") {
			subs = append(subs, sub)
		}
	}
	return subs
}

// find returns up to limit files, relative to f, whose names match. It stays
// out of folders that hold one of the boundaries, which are other projects.
func (f folder) find(limit int, match func(name string) bool, boundaries ...string) (found []string) {
	entries, _ := fs.ReadDir(f.files, f.dir)
	for _, entry := range entries {
		if !entry.IsDir() && match(entry.Name()) && len(found) < limit {
			found = append(found, entry.Name())
		}
	}
	for _, sub := range f.folders() {
		name := path.Base(sub.dir)
		if len(found) >= limit || sub.has(boundaries...) || slices.Contains([]string{"node_modules", "vendor", "testdata", "target"}, name) {
			continue
		}
		for _, file := range sub.find(limit-len(found), match, boundaries...) {
			found = append(found, path.Join(name, file))
		}
	}
	return found
}
