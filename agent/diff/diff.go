// Package diff describes what a change does to each file.
package diff

import "path"

// MaxText is the size of the largest file whose whole text a File carries.
const MaxText = 256 << 10

// Status says what a change did to a file.
type Status string

// What a change can do to a file.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Renamed  Status = "renamed"
)

// File is one file of a diff. Paths are relative to the repository's
// root and use forward slashes.
type File struct {
	Path    string
	OldPath string // set for a rename only
	Status  Status
	// Added and Deleted count lines.
	Added, Deleted int
	// Binary, Symlink and Submodule hold if they hold for either side.
	Binary, Symlink, Submodule bool
	// AddedLines and DeletedLines have no leading sign and no line ending.
	AddedLines, DeletedLines []string
	// Before and After are the whole text of each side, for text files of up
	// to MaxText bytes.
	Before, After string
}

// OldName is the file's path before the change.
func (f File) OldName() string {
	if f.OldPath != "" {
		return f.OldPath
	}
	return f.Path
}

// Names lists both names of a rename.
func (f File) Names() []string {
	if old := f.OldName(); old != f.Path {
		return []string{old, f.Path}
	}
	return []string{f.Path}
}

// HasText reports whether Before and After really hold the two sides.
func (f File) HasText() bool {
	grew := len(f.AddedLines) > 0 || f.Added > 0
	shrank := len(f.DeletedLines) > 0 || f.Deleted > 0
	return !f.Binary && (f.Before != "" || !shrank) && (f.After != "" || !grew)
}

// AddsPath reports whether the file's path is new.
func (f File) AddsPath() bool { return f.Status == Added || f.Status == Renamed }

// MatchesAny reports whether a name matches one of the patterns, as path.Match reads them.
func MatchesAny(patterns []string, name string) bool {
	for _, pattern := range patterns {
		if ok, _ := path.Match(pattern, name); ok {
			return true
		}
	}
	return false
}
