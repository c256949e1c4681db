package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/filetree"
)

const maxSubmoduleDepth = 8

// submodule is a checkout within c, under c's lock.
func (c *Checkout) submodule(path string) *Checkout {
	return newCheckout(filepath.Join(c.GitDir(), "modules", shortHash(path)), c.inside(path))
}

// declared is a submodule as .gitmodules has it.
type declared struct{ name, url string }

// fetchSubmodules leaves out those that are not to be had, as a plain clone
// does: the tests will say whether they matter.
func (c *Checkout) fetchSubmodules(ctx context.Context, remote Remote, commit string, depth int) error {
	byPath, err := c.declaredSubmodules(ctx, commit)
	if err != nil || len(byPath) == 0 || depth >= maxSubmoduleDepth {
		return err
	}
	files, err := c.files(ctx, commit)
	if err != nil {
		return err
	}
	for _, e := range files {
		if e.mode != modeSubmodule || !filepath.IsLocal(e.path) {
			continue
		}
		source := remote
		source.URL = submoduleSource(ctx, remote, e.path, byPath[e.path])
		if source.URL == "" {
			continue
		}
		sub := c.submodule(e.path)
		if err := sub.mend(ctx); err != nil {
			return err
		}
		err := sub.fetch(ctx, source, []string{e.id}, depth+1)
		if _, unavailable := errors.AsType[*fault.Final](err); err != nil && !unavailable {
			return fmt.Errorf("fetch the submodule %q: %w", e.path, err)
		}
	}
	return ctx.Err()
}

func (c *Checkout) declaredSubmodules(ctx context.Context, commit string) (map[string]declared, error) {
	records, err := c.git.records(ctx, "config", "-z", "--no-includes", "--blob", commit+":.gitmodules", "--list")
	if _, absentOrBroken := errors.AsType[*exitError](err); absentOrBroken {
		return nil, nil
	}
	values := map[string]string{}
	for _, record := range records {
		key, value, _ := strings.Cut(record, "\n")
		values[strings.TrimPrefix(key, "submodule.")] = value
	}
	byPath := map[string]declared{}
	for key, path := range values {
		if name, ok := strings.CutSuffix(key, ".path"); ok {
			byPath[path] = declared{name: name, url: values[name+".url"]}
		}
	}
	return byPath, err
}

// submoduleSource is the operator's own copy for a local remote, and an address
// on the remote's own host otherwise. A repository's files never choose a host.
func submoduleSource(ctx context.Context, remote Remote, path string, module declared) string {
	root := remote.localPath()
	if root == "" {
		return sameHostURL(remote.URL, module.url)
	}
	if own := filepath.Join(root, path); exists(filepath.Join(own, ".git")) {
		return own
	}
	// The operator is on a branch without it, or in a worktree that has not set it up.
	common, err := runner{workTree: root}.line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if kept := filepath.Join(common, "modules", module.name); err == nil && filepath.IsLocal(module.name) && isFolder(kept) {
		return kept
	}
	return ""
}

func sameHostURL(parent, raw string) string {
	base, err := url.Parse(parent)
	if err != nil {
		return ""
	}
	if strings.HasPrefix(raw, "./") || strings.HasPrefix(raw, "../") {
		return base.JoinPath(raw).String()
	}
	if !strings.Contains(raw, "://") { // user@host:path
		raw = "ssh://" + strings.Replace(raw, ":", "/", 1)
	}
	u, err := url.Parse(raw)
	if err != nil || !strings.EqualFold(u.Hostname(), base.Hostname()) {
		return ""
	}
	return (&url.URL{Scheme: base.Scheme, Host: base.Host, Path: u.Path}).String()
}

func (c *Checkout) restoreSubmodules(ctx context.Context, files []entry, keepIgnored bool) error {
	for _, e := range slices.DeleteFunc(files, func(e entry) bool { return e.mode != modeSubmodule }) {
		sub := c.submodule(e.path)
		var err error
		if exists(sub.gitFile(soundMark)) && sub.hasWhole(ctx, e.id) {
			err = sub.Restore(ctx, e.id, nil, keepIgnored)
		} else if err = ctx.Err(); err == nil {
			err = errors.Join(filetree.RemoveAll(sub.tree), ensureFolder(sub.tree))
		}
		if err != nil {
			return fmt.Errorf("restore the submodule %q: %w", e.path, err)
		}
	}
	return nil
}
