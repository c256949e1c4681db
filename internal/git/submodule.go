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
	if c.submodules[path] == nil {
		c.submodules[path] = newCheckout(filepath.Join(c.GitDir(), "modules", shortHash(path)), c.inside(path))
		c.submodules[path].depth = c.depth + 1
	}
	return c.submodules[path]
}

// submodule is a submodule as .gitmodules has it.
type submodule struct{ name, url, update string }

// fetchSubmodules fetches those that `git clone --recursive` would.
func (c *Checkout) fetchSubmodules(ctx context.Context, remote Remote, commit string) error {
	files, err := c.listFiles(ctx, commit)
	if err != nil || !slices.ContainsFunc(files, func(e entry) bool { return e.mode == modeSubmodule }) {
		return err
	}
	byPath, err := c.declaredSubmodules(ctx, commit)
	if err != nil || len(byPath) == 0 {
		return err
	}
	if c.depth >= maxSubmoduleDepth {
		return incompletef("Submodules are nested more than %d deep.", maxSubmoduleDepth)
	}
	for _, e := range files {
		if module, ok := byPath[e.path]; ok && e.mode == modeSubmodule && filepath.IsLocal(e.path) && module.update != "none" {
			if err := c.fetchSubmodule(ctx, remote, e, module); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetchSubmodule tries the remote's own host, then the operator's copy. A repository's files never choose a host.
func (c *Checkout) fetchSubmodule(ctx context.Context, remote Remote, e entry, module submodule) error {
	sub := c.submodule(e.path)
	if err := sub.repair(ctx); err != nil {
		return err
	}
	hosted := remote
	hosted.URL, hosted.PushURL, hosted.Branch = "", "", ""
	if hosted.Origin = module.url; strings.HasPrefix(module.url, ".") {
		hosted.Origin = sameHostURL(c.origin, module.url)
	}
	if remote.localPath() == "" {
		hosted.URL = sameHostURL(remote.URL, module.url)
	}
	clone := c.clone
	if remote.isClone() {
		clone = remote.localPath()
	}
	sub.clone = operatorsCopy(ctx, clone, e.path, module)
	for _, source := range []Remote{hosted, {URL: sub.clone, Origin: hosted.Origin}} {
		if source.URL == "" {
			continue
		}
		err := sub.Fetch(ctx, source, e.id)
		if _, unavailable := errors.AsType[*fault.Final](err); unavailable {
			continue
		}
		if err == nil {
			err = sub.DropRewritten(ctx, source, e.id)
		}
		if err == nil {
			err = sub.Complete(ctx, source, e.id)
		}
		if missing, ok := errors.AsType[*IncompleteError](err); ok {
			return incompletef("In the submodule %q: %s", e.path, missing.Reason)
		}
		return err
	}
	return incompletef("Commit %.8s of the submodule %q cannot be fetched. Run `git submodule update --init --recursive` in your clone, on the default branch.", e.id, e.path)
}

func (c *Checkout) declaredSubmodules(ctx context.Context, commit string) (map[string]submodule, error) {
	records, err := c.git.records(ctx, "config", "-z", "--no-includes", "--blob", commit+":.gitmodules", "--list")
	if _, absentOrBroken := errors.AsType[*exitError](err); absentOrBroken {
		return nil, nil
	}
	values := map[string]string{}
	for _, record := range records {
		key, value, _ := strings.Cut(record, "\n")
		values[strings.TrimPrefix(key, "submodule.")] = value
	}
	byPath := map[string]submodule{}
	for key, path := range values {
		if name, ok := strings.CutSuffix(key, ".path"); ok {
			byPath[path] = submodule{name: name, url: values[name+".url"], update: values[name+".update"]}
		}
	}
	return byPath, err
}

// operatorsCopy finds a submodule's repository in the clone at root, or returns "".
func operatorsCopy(ctx context.Context, root, path string, module submodule) string {
	if root == "" {
		return ""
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
	base, err := ParseAddress(parent)
	if err != nil {
		return ""
	}
	resolved := base.JoinPath(raw)
	if strings.HasPrefix(base.Path, "//") { // host:/path
		resolved.Path = "/" + resolved.Path
	}
	if !strings.HasPrefix(raw, "./") && !strings.HasPrefix(raw, "../") {
		u, err := ParseAddress(raw)
		if err != nil || !strings.EqualFold(u.Hostname(), base.Hostname()) {
			return ""
		}
		resolved = &url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, Path: u.Path}
	}
	if isSCPLike(parent) { // its path starts in the user's home, which a URL's does not
		return scpLike.FindString(parent) + strings.TrimPrefix(resolved.Path, "/")
	}
	return resolved.String()
}

func (c *Checkout) restoreSubmodules(ctx context.Context, files []entry, keepIgnored bool) error {
	for _, e := range files {
		if e.mode != modeSubmodule {
			continue
		}
		sub := c.submodule(e.path)
		var err error
		if exists(sub.gitFile(intactMark)) && sub.hasWhole(ctx, e.id) {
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
