// Package safety holds the checks that stand between the agent and harm: the
// halt file, and the gates that decide from a diff whether a person must look.
package safety

// MaxText is the size of the largest file whose whole text a FileChange carries.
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

// FileChange is one file of a diff. Paths are relative to the repository's
// root and use forward slashes.
type FileChange struct {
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

// oldName is the file's path before the change.
func (f FileChange) oldName() string {
	if f.OldPath != "" {
		return f.OldPath
	}
	return f.Path
}

// names lists both names of a rename.
func (f FileChange) names() []string {
	if old := f.oldName(); old != f.Path {
		return []string{old, f.Path}
	}
	return []string{f.Path}
}

// hasText reports whether Before and After really hold the two sides.
func (f FileChange) hasText() bool {
	grew := len(f.AddedLines) > 0 || f.Added > 0
	shrank := len(f.DeletedLines) > 0 || f.Deleted > 0
	return !f.Binary && (f.Before != "" || !shrank) && (f.After != "" || !grew)
}
