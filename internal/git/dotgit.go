package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ooda/ooda/internal/filetree"
)

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// writeDotGit gives the work tree a .git like that of a fresh clone of commit.
// It is the commands' to write: our git never reads it, and each Restore replaces it.
func (c *Checkout) writeDotGit(ctx context.Context, commit string) error {
	tags, err := c.git.run(ctx, "for-each-ref", "--merged="+commit, "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil {
		return err
	}
	dir := c.inside(".git")
	objects, err := filepath.Rel(filepath.Join(dir, "objects"), c.gitFile("objects"))
	if err != nil {
		return err
	}
	branch := c.branch
	if checkBranch(branch) != nil {
		branch = "main"
	}
	config := "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n" +
		"[filter \"lfs\"]\n\tprocess = git-lfs filter-process\n" +
		fmt.Sprintf("[remote \"origin\"]\n\turl = \"%s\"\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n", configEscapes.Replace(c.origin)) +
		fmt.Sprintf("[branch \"%[1]s\"]\n\tremote = origin\n\tmerge = \"refs/heads/%[1]s\"\n", configEscapes.Replace(branch))
	files := map[string]string{
		"HEAD":                          "ref: " + branchPrefix + branch + "\n",
		branchPrefix + branch:           commit + "\n",
		"refs/remotes/origin/HEAD":      "ref: refs/remotes/origin/" + branch + "\n",
		"refs/remotes/origin/" + branch: commit + "\n",
		"packed-refs":                   string(tags),
		"config":                        config,
		"info/exclude":                  "",
		"objects/info/alternates":       objects + "\n",
	}
	if err := filetree.RemoveAll(dir); err != nil {
		return err
	}
	err = os.MkdirAll(filepath.Join(dir, "hooks"), 0o755)
	for name, text := range files {
		file := filepath.Join(dir, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644))
	}
	for _, name := range []string{"index", "shallow"} { // by the mtime, git knows which entries of an index to doubt
		err = cmp.Or(err, filetree.Copy(c.gitFile(name), filepath.Join(dir, name)))
	}
	return err
}

// unstageInDotGit follows writeDotGit, which copies an index that has the patch staged.
// With that, `git diff` would show a command nothing, and `git restore` undo nothing.
func (c *Checkout) unstageInDotGit(ctx context.Context, commit string) error {
	return c.inTree().withEnv("GIT_INDEX_FILE="+c.inside(".git/index")).do(ctx, "read-tree", "--reset", "--no-recurse-submodules", commit)
}

// SetAside reports whether a command has put the work away, in a stash or by checking out another
// commit. The next Restore forgets the way back, so the files are then nobody's change.
func (c *Checkout) SetAside() bool {
	head := c.inside(".git/HEAD")
	if info, err := os.Lstat(head); err == nil && info.Mode().IsRegular() && info.Size() < 100 {
		if text, _ := os.ReadFile(head); checkIDs(strings.TrimSpace(string(text))) == nil {
			return true
		}
	}
	return exists(c.inside(".git/refs/stash"))
}
