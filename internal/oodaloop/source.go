// Package oodaloop takes over the state folder of OODA-loop, the project that
// ooda descends from. Those files were written by a model over many versions,
// so every field is optional and several have more than one shape.
package oodaloop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

const (
	maxFileBytes = 8 << 20
	maxFiles     = 10_000
)

// stateFiles are the files of which a state folder has at least one.
var stateFiles = []string{
	"state.json", "confidence.json", "action_queue.json", "memos.json", "metrics.json", "cost_ledger.json", "outcomes.json", "cascades.json",
}

// source is a state folder, and a record of what has been read from it.
type source struct {
	evolve string            // the folder with the stateFiles
	parent string            // the folder with the domains' files; none if evolve has been moved out of it
	read   map[string][]byte // by name, as it would be within agent/state
	faults []error
}

// locate takes a project's root, its agent/state or the evolve folder in that.
func locate(dir string) (*source, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: give OODA-loop's agent/state folder", err)
	}
	for _, below := range []string{"agent/state/evolve", "state/evolve", "evolve", "."} {
		evolve := filepath.Join(dir, below)
		if slices.ContainsFunc(stateFiles, func(name string) bool { return exists(filepath.Join(evolve, name)) }) {
			s := &source{evolve: evolve, read: map[string][]byte{}}
			if filepath.Base(evolve) == "evolve" {
				s.parent = filepath.Dir(evolve)
			}
			return s, nil
		}
	}
	return nil, fmt.Errorf("%s holds no state of OODA-loop: give the folder agent/state, which has evolve/state.json", dir)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// load reads a file into a value. A missing file gives the zero value, and a bad one is a fault of the source.
func load[T any](s *source, name string) (value T) {
	dir, file := s.parent, name
	if rest, ok := strings.CutPrefix(name, "evolve/"); ok {
		dir, file = s.evolve, rest
	}
	if dir == "" {
		return value
	}
	data, err := readIn(dir, file)
	if errors.Is(err, fs.ErrNotExist) {
		return value
	}
	if err == nil {
		s.read[name] = data
		err = decode(data, &value)
	}
	if err != nil {
		s.faults = append(s.faults, fmt.Errorf("%s: %w", filepath.Join(dir, file), err))
	}
	return value
}

// readIn follows no link out of dir, since what is read is copied.
func readIn(dir, name string) ([]byte, error) {
	info, err := os.Stat(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("it is not a plain file of at most %d MiB", maxFileBytes>>20)
	}
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxFileBytes))
}

func decode[T any](data []byte, into *T) error {
	text, err := plain.DecodeStrict(data)
	if err != nil {
		return err
	}
	err = json.Unmarshal([]byte(text), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "its content"), wrong.Value)
	}
	return err
}

// entries lists the top of the state folder.
func (s *source) entries() []fs.DirEntry {
	if s.parent == "" {
		return nil
	}
	entries, err := os.ReadDir(s.parent)
	if err != nil {
		s.faults = append(s.faults, err)
	}
	return entries
}

// unused names the files that nothing was read from.
func (s *source) unused() []string {
	top, prefix := s.parent, ""
	if top == "" {
		top, prefix = s.evolve, "evolve/"
	}
	names := []string{}
	// A folder that cannot be listed holds nothing that we use.
	_ = fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		if len(names) == maxFiles {
			return fs.SkipAll
		}
		name = prefix + name
		ours := strings.HasPrefix(name, "temporal") || strings.HasPrefix(name, "server.")
		if _, read := s.read[name]; err == nil && !entry.IsDir() && !read && !ours {
			names = append(names, name)
		}
		return nil
	})
	return names
}
