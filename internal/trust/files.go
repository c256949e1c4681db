package trust

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/ooda/ooda/internal/store"
)

// maxSkillBytes bounds the copy that is kept of a tracked skill.
const maxSkillBytes = 4 << 20

// File is a regular file or a symbolic link.
type File struct {
	Data       []byte `json:"data,omitempty"`
	Executable bool   `json:"executable,omitempty"`
	Link       string `json:"link,omitempty"`
}

// Files is the config, the settings or one skill, by path from the top of the working tree.
type Files map[string]File

func (f Files) equal(other Files) bool {
	return maps.EqualFunc(f, other, func(a, b File) bool {
		return bytes.Equal(a.Data, b.Data) && a.Executable == b.Executable && a.Link == b.Link
	})
}

// only returns the one file of a config or of settings, if there is one.
func (f Files) only() (name string, data []byte) {
	for name, file := range f {
		return name, file.Data
	}
	return "", nil
}

// add reads a file or a folder. A link is kept as a link, so that no outside file gets into a copy.
func (f Files) add(tree, top string) error {
	room := maxSkillBytes
	for _, file := range f {
		room -= len(file.Data)
	}
	return filepath.WalkDir(filepath.Join(tree, top), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(tree, path)
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			link, _ := os.Readlink(path)
			f[name] = File{Link: link}
			return nil
		case info.Size() > int64(room):
			return fmt.Errorf("its tracked files pass the limit of %d MiB", maxSkillBytes>>20)
		}
		data, err := os.ReadFile(path)
		f[name], room = File{Data: data, Executable: info.Mode()&0o100 != 0}, room-len(data)
		return err
	})
}

// record is a copy of Files that is kept in the git directory.
type record string

// The kinds of record.
const (
	accepted = "accepted"
	last     = "last" // in force most recently, whether accepted or the operator's own
)

// AcceptedPath is a file that is written whenever the operator accepts something, for a worker to watch.
func AcceptedPath(place store.Place) string {
	return filepath.Join(place.Private, "trust.d", "accepted")
}

func recordOf(place store.Place, key, kind string) record {
	return record(filepath.Join(place.Private, "trust.d", key+"."+kind+".json"))
}

// read gives nothing for a damaged record, which only means asking again.
func (r record) read() Files {
	files, _, _ := store.ReadJSON[Files](string(r))
	return files
}

func (r record) write(files Files) error {
	if r.read().equal(files) {
		return nil
	}
	return store.WriteJSON(string(r), files)
}
