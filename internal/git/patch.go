package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

const (
	maxPatchBytes = 16 << 20
	maxNewFiles   = 10_000
	// maxFileBytes bounds a tracked file that has to be read to see if it changed.
	maxFileBytes = 256 << 20
)

// Patch returns the whole difference between base and the work tree as a binary
// patch, which is empty if there is none. Ignored files and edits inside
// submodules are left out, and so are new files at or below a neverStage path.
// A change that is too large is a fault.Final.
func (c *Checkout) Patch(ctx context.Context, base string, neverStage ...string) ([]byte, error) {
	if err := checkIDs(base); err != nil {
		return nil, err
	}
	if !c.Restored() {
		return nil, errors.New("the checkout has not been restored, so its files are no change of anyone's")
	}
	if err := c.stage(ctx, base, neverStage); err != nil {
		return nil, err
	}
	return c.stagedPatch(ctx, base)
}

func (c *Checkout) stagedPatch(ctx context.Context, base string) ([]byte, error) {
	tree, err := c.inTree().line(ctx, "write-tree")
	if err != nil {
		return nil, err
	}
	return c.PatchBetween(ctx, base, tree)
}

// PatchUndoing follows Patch, and returns that patch with some files as an earlier commit has them.
func (c *Checkout) PatchUndoing(ctx context.Context, base, earlier string, names []string) ([]byte, error) {
	if err := checkIDs(base, earlier); err != nil {
		return nil, err
	}
	if _, err := c.inTree().feed(ctx, names, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", earlier); err != nil {
		return nil, err
	}
	return c.stagedPatch(ctx, base)
}

// stage brings the index up to the work tree, naming each file. Only base says
// what is tracked, so a file that was staged before can still come to be ignored.
func (c *Checkout) stage(ctx context.Context, base string, neverStage []string) error {
	tracked, err := c.files(ctx, base)
	if err != nil {
		return err
	}
	s, err := c.scanTree(ctx, tracked)
	if err != nil {
		return err
	}
	added := slices.DeleteFunc(s.untracked, func(name string) bool { return isAtOrBelow(name, neverStage) })
	touched, gone, err := c.outOfDate(ctx, s.present)
	if err != nil {
		return err
	}
	if err := c.checkSizes(added, touched); err != nil {
		return err
	}
	if err := updateIndex(ctx, c.inTree(), gone, "--force-remove", "--stdin"); err != nil {
		return err
	}
	err = updateIndex(ctx, c.inTree(), slices.Concat(touched, added), "--add", "--replace", "--stdin")
	if exit, ok := errors.AsType[*exitError](err); ok && mentions(err, "encod", "bom is", "filter") {
		return fault.Finalf("git cannot store a file as .gitattributes asks: %s", exit.summary())
	}
	if err != nil {
		return err
	}
	return c.unstageUnedited(ctx, tracked, touched)
}

// unstageUnedited keeps out of the change a file that still has the very bytes that base
// stores. Git would convert one that was committed against its attributes.
func (c *Checkout) unstageUnedited(ctx context.Context, base []entry, touched []string) error {
	var lines []string
	for _, e := range base {
		if _, found := slices.BinarySearch(touched, e.path); !found || !strings.HasPrefix(e.mode, "100") {
			continue
		}
		info, err := os.Lstat(c.inside(e.path))
		if err != nil || !info.Mode().IsRegular() || (info.Mode()&0o100 != 0) != (e.mode == modeExecutable) {
			continue
		}
		data, err := os.ReadFile(c.inside(e.path))
		if err != nil {
			return err
		}
		if blobID(data) == e.id {
			lines = append(lines, e.mode+" "+e.id+"\t"+e.path)
		}
	}
	return updateIndex(ctx, c.git, lines, "--index-info")
}

func blobID(data []byte) string {
	sum := sha1.New()
	_, _ = fmt.Fprintf(sum, "blob %d\x00", len(data))
	sum.Write(data)
	return hex.EncodeToString(sum.Sum(nil))
}

// outOfDate returns the present files that the index may have wrong, and the
// names in the index that are not among the present files.
func (c *Checkout) outOfDate(ctx context.Context, present map[string]bool) (touched, gone []string, err error) {
	indexed, err := c.git.records(ctx, "ls-files", "-z")
	if err != nil {
		return nil, nil, err
	}
	changed, err := c.inTree().records(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
	if err != nil {
		return nil, nil, err
	}
	stale := maps.Clone(present)
	for _, name := range indexed {
		delete(stale, name)
		if !present[name] {
			gone = append(gone, name)
		}
	}
	for _, name := range changed {
		if present[name] {
			stale[name] = true
		}
	}
	return slices.Sorted(maps.Keys(stale)), gone, nil
}

func isAtOrBelow(name string, paths []string) bool {
	return slices.ContainsFunc(paths, func(p string) bool {
		return strings.HasPrefix(strings.ToLower(name)+"/", strings.ToLower(strings.Trim(p, "/"))+"/")
	})
}

// checkSizes refuses a huge change before git has stored any of it.
func (c *Checkout) checkSizes(added, touched []string) error {
	if len(added) > maxNewFiles {
		return fault.Finalf("the change adds %d files, such as %q, and the limit is %d: list generated files in .gitignore", len(added), added[len(added)/2], maxNewFiles)
	}
	var total int64 // of the added files: an edit to a large one may be small
	for i, name := range slices.Concat(added, touched) {
		info, err := os.Lstat(c.inside(name))
		if err != nil {
			return err
		}
		if i < len(added) {
			total += info.Size()
		}
		if total > maxPatchBytes || info.Size() > maxFileBytes {
			return fault.Finalf("with %q the change is over the limit of %d MiB: make it smaller, or list generated files in .gitignore", name, maxPatchBytes>>20)
		}
	}
	return nil
}

// PatchBetween returns the binary patch from one commit or tree to another, but for some files. One that is too large is a fault.Final.
func (h history) PatchBetween(ctx context.Context, from, to string, except ...string) ([]byte, error) {
	args := []string{"diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", from, to, "--"}
	for _, name := range except {
		args = append(args, ":(exclude,literal)"+name)
	}
	patch, err := h.git.withEnv("GIT_LITERAL_PATHSPECS=0").withLimit(maxPatchBytes).run(ctx, args...)
	if errors.Is(err, errTooLarge) {
		return nil, fault.Finalf("the change is over the limit of %d MiB: make it smaller, or list generated files in .gitignore", maxPatchBytes>>20)
	}
	return patch, err
}

// PatchID identifies what a patch does: the files it touches and the lines it
// adds and removes, whatever its base, line numbers and context.
func PatchID(patch []byte) string {
	sum := sha256.New()
	var newBlob []byte
	binary := false
	for line := range bytes.Lines(patch) {
		starts := func(prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) }
		switch {
		case starts("diff --git "):
			binary = false
			sum.Write(line)
		case starts("index "):
			_, newBlob, _ = bytes.Cut(line, []byte(".."))
		case starts("GIT binary patch"): // its payload may be a delta against the base
			binary = true
			sum.Write(newBlob)
		case !binary && !starts("@@") && !starts(" "):
			sum.Write(line)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
