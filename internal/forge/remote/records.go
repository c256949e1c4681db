package remote

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/store"
)

// keepFor is how long a record outlives the last look at its proposal.
const keepFor = 90 * 24 * time.Hour

// record is what we know of a proposal's branch. A server that squashes a branch
// usually deletes it too, and then only its commits can tell that from a rejection.
type record struct {
	Tip    string // where it was last seen
	Closed bool
	Pack   []byte // its commits
}

// records is a folder with a file for each branch.
type records string

func (r records) path(branch string) string {
	return filepath.Join(string(r), fmt.Sprintf("%.12x.branch", sha256.Sum256([]byte(branch))))
}

// read returns the zero record for a branch that has none.
func (r records) read(branch string) (kept record, err error) {
	data, err := os.ReadFile(r.path(branch))
	if errors.Is(err, fs.ErrNotExist) {
		return kept, nil
	}
	if err != nil {
		return kept, err
	}
	if err := json.Unmarshal(data, &kept); err != nil {
		return kept, fault.Finalf("%s is damaged: delete it (%v)", r.path(branch), err)
	}
	_ = os.Chtimes(r.path(branch), time.Time{}, time.Now()) // puts off pruning, no more
	return kept, nil
}

func (r records) write(branch string, kept record) error {
	data, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return store.WriteFile(r.path(branch), data)
}

// prune does what it can; the next one tries again.
func (r records) prune() {
	entries, _ := os.ReadDir(string(r))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".branch" && time.Since(info.ModTime()) > keepFor {
			_ = os.Remove(filepath.Join(string(r), entry.Name()))
		}
	}
}
