package store

import (
	"path/filepath"

	"github.com/ooda/ooda/internal/git"
)

// ownerFile names the working tree whose home a folder is. Two configs can name one folder, as when
// a config or a whole clone is copied, and each project would then do the other's work.
const ownerFile = "server.owner.json"

type owner struct {
	Tree string `json:"tree"`
}

func (h Home) owner() string {
	o, _, _ := ReadJSON[owner](h.Path(ownerFile)) // without it, the first to come owns the folder
	return o.Tree
}

// unclaimed reports whether a home lies where other projects can name it too, and does not name this one.
func (p Place) unclaimed(home Home) bool {
	_, inTree := p.InTree(string(home))
	return !inTree && home != Home(p.Private) && home.owner() != p.Tree
}

// otherOwner returns another working tree that still keeps its state in a home, or "".
func (p Place) otherOwner(home Home) string {
	tree := home.owner()
	if tree == "" || sameFolder(Home(tree), Home(p.Tree)) || git.Dir(tree) == "" {
		return ""
	}
	other := Place{Tree: tree, Private: filepath.Join(git.Dir(tree), privateName)}
	if at, _, _ := ReadJSON[location](other.locationPath()); !sameFolder(other.resolve(at.Dir), home) {
		return ""
	}
	return tree
}
