package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/internal/filetree"
)

const (
	lockPoll = 25 * time.Millisecond

	// intactMark is in a git dir that was made whole and has shown no damage since.
	// Its number is raised when initGitDir changes.
	intactMark = "ooda-sound-2"
	// restoredMark is in a git dir whose last Restore ran to its end.
	restoredMark = "ooda-restored"
	// scratchFolder holds temporary indexes and work trees.
	scratchFolder = "ooda-scratch"

	// plainDiffs outranks every .gitattributes, so that only a file's content says whether it is binary.
	// Line ends and the like apply as in any clone. Filters do not, since our config defines none but LFS.
	plainDiffs = "* !diff !merge !conflict-marker-size !whitespace\n"
)

// defaultIgnores is what tests and builds leave behind in projects that do not ignore it.
var defaultIgnores = []string{
	"__pycache__/", "*.py[co]", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/",
	".tox/", ".nox/", ".venv/", "/venv/", "*.egg-info/", ".eggs/",
	"node_modules/", ".pnpm-store/", ".nyc_output/", ".eslintcache", "*.tsbuildinfo",
	// Below the top, "target" is as likely to be source. Cargo's has a CACHEDIR.TAG.
	"/target/",
	".coverage", ".coverage.*", "/coverage/", "htmlcov/", "coverage.out", "cover.out", "/coverage.txt",
	"/coverage.xml", "*.coverprofile", "lcov.info", "*.profraw", "/junit.xml", ".DS_Store",
}

// Checkout is a private copy of a repository in which tests run and changes are
// made. It is a cache: Fetch and Restore rebuild it from a commit and a patch.
//
// Nothing in its work tree is trusted, and no command may be running there
// while a method is. It is not safe for concurrent use. Commits are named by
// their full ids.
type Checkout struct {
	history
	tree string
	lock *flock.Flock
	// origin and branch are what commands are shown of the last Fetch's remote.
	origin, branch string
	// clone and others hold submodules and LFS files that the remote may not give.
	clone      string
	others     []string
	head       string   // the commit at HEAD, if there is one
	held       []string // commits fetched or made since the checkout was opened
	listed     fileList
	submodules map[string]*Checkout
	depth      int // how many checkouts it lies within
}

// OpenCheckout makes or mends the checkout in dir. It waits while anyone else,
// in this process or another, has it open.
func OpenCheckout(ctx context.Context, dir string) (*Checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make a folder for the checkout: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("lock the checkout in %s: %w", dir, err)
	}
	c := newCheckout(filepath.Join(dir, "git"), filepath.Join(dir, "tree"))
	c.lock = lock
	if err = c.repair(ctx); err == nil {
		err = ensureFolder(c.tree)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the checkout in %s: %w", dir, err), lock.Unlock())
	}
	return c, nil
}

// CheckoutLog is Log for the checkout in dir. It only reads, so it need not wait for whoever has that open.
func CheckoutLog(ctx context.Context, dir, to string, limit int) ([]CommitInfo, error) {
	return newCheckout(filepath.Join(dir, "git"), filepath.Join(dir, "tree")).Log(ctx, "", to, limit)
}

// fileList is the files of the commit or tree that was last asked for.
type fileList struct {
	id    string
	files []entry
}

// listFiles spares the steps of one run each listing the same commit. Callers leave the result as it is.
func (c *Checkout) listFiles(ctx context.Context, id string) ([]entry, error) {
	if c.listed.id != id {
		files, err := c.files(ctx, id)
		if err != nil {
			return nil, err
		}
		c.listed = fileList{id, files}
	}
	return c.listed.files, nil
}

func newCheckout(gitDir, tree string) *Checkout {
	git := privateRunner(gitDir)
	git.onCorrupt = func() { _ = os.Remove(filepath.Join(gitDir, intactMark)) }
	return &Checkout{history: history{git}, tree: tree, submodules: map[string]*Checkout{}}
}

// privateRunner runs git in a git dir of our own, over an empty work tree.
func privateRunner(gitDir string) runner {
	git := runner{gitDir: gitDir, workTree: filepath.Join(gitDir, "ooda-empty"), ownConfig: true, diesWithParent: true}
	return git.withConfig("core.attributesFile="+os.DevNull, "core.excludesFile="+os.DevNull, "core.logAllRefUpdates=false")
}

// Close lets others open the checkout. Its files stay.
func (c *Checkout) Close() error { return c.lock.Unlock() }

// BorrowFrom names the operator's clone, if there is one, and the git directories of other
// checkouts, where the content of an LFS file stays between its making and its push.
func (c *Checkout) BorrowFrom(clone string, others []string) { c.clone, c.others = clone, others }

// Dir is the work tree.
func (c *Checkout) Dir() string { return c.tree }

// GitDir is our own git directory, which a sandbox may read but must not write.
// The work tree's .git borrows its objects.
func (c *Checkout) GitDir() string { return c.git.gitDir }

// inTree runs git on the work tree, which must have been through scanTree first.
func (c *Checkout) inTree() runner {
	git := c.git.withConfig(lfsFilter...)
	git.workTree = c.tree
	return git
}

func (c *Checkout) gitFile(name string) string { return filepath.Join(c.GitDir(), name) }

// repair clears away what a killed process left in the git dir, or starts afresh.
func (c *Checkout) repair(ctx context.Context) error {
	if exists(c.gitFile(intactMark)) && c.sweep() == nil {
		head, err := c.resolve(ctx, "HEAD^{commit}")
		if _, broken := errors.AsType[*exitError](err); !broken {
			c.head = head
			return err
		}
	}
	c.head = ""
	// The mark goes first, so that half a removal is not taken for a repository.
	_ = os.Remove(c.gitFile(intactMark))
	if err := filetree.RemoveAll(c.GitDir()); err != nil {
		return err
	}
	if err := initGitDir(ctx, c.GitDir()); err != nil {
		return err
	}
	return os.WriteFile(c.gitFile(intactMark), nil, 0o644)
}

// sweep removes locks and temporary files. We hold the checkout, so their owners are dead.
func (c *Checkout) sweep() error {
	if err := filetree.RemoveAll(c.gitFile(scratchFolder)); err != nil {
		return err
	}
	if err := ensureFolder(c.git.workTree); err != nil {
		return err
	}
	return filepath.WalkDir(c.GitDir(), func(path string, d fs.DirEntry, err error) error {
		switch name := d.Name(); {
		case err != nil:
			return err
		case d.IsDir() && len(name) == 2 && filepath.Base(filepath.Dir(path)) == "objects":
			return fs.SkipDir // loose objects: many, and never locked
		case !d.IsDir() && (strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, "tmp_") || name == "gc.pid" || name == "packed-refs.new"):
			return os.Remove(path)
		}
		return nil
	})
}

func initGitDir(ctx context.Context, gitDir string) error {
	git := privateRunner(gitDir)
	for _, dir := range []string{git.workTree, filepath.Join(gitDir, "info")} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	maker := runner{workTree: gitDir, ownConfig: true, diesWithParent: true}.withEnv("GIT_DEFAULT_REF_FORMAT=files")
	if err := maker.do(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1", "."); err != nil {
		return err
	}
	return errors.Join(
		git.do(ctx, "config", "core.bare", "false"),
		os.WriteFile(filepath.Join(gitDir, "info", "attributes"), []byte(plainDiffs), 0o644),
		os.WriteFile(filepath.Join(gitDir, "info", "exclude"), []byte(strings.Join(defaultIgnores, "\n")+"\n"), 0o644),
	)
}
