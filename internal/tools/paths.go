package tools

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ooda/ooda/internal/permissions"
)

const maxLinks = 40

// relative cleans a path, and makes an absolute one inside the checkout relative to it.
func (r Runner) relative(name string) string {
	name = path.Clean(name)
	if !path.IsAbs(name) {
		return name
	}
	dir, _ := filepath.Abs(r.Dir)
	resolved, _ := filepath.EvalSymlinks(dir)
	for _, base := range []string{dir, resolved} {
		if rel, err := filepath.Rel(base, name); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return name
}

// follow replaces each link in a relative path by its target. Unlike
// filepath.EvalSymlinks it follows one whose target does not exist yet, which a
// write would create, and it stops looking once the path has left the checkout.
func (r Runner) follow(name string) (string, error) {
	for range maxLinks {
		if !filepath.IsLocal(name) {
			return name, nil
		}
		next, found := r.followFirst(name)
		if !found {
			return name, nil
		}
		name = next
	}
	return "", syscall.ELOOP
}

func (r Runner) followFirst(name string) (string, bool) {
	parts := strings.Split(name, "/")
	for i := range parts {
		link := path.Join(parts[:i+1]...)
		target, err := os.Readlink(filepath.Join(r.Dir, link))
		if err != nil {
			continue
		}
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(link), target)
		}
		return r.relative(path.Join(target, path.Join(parts[i+1:]...))), true
	}
	return name, false
}

// locate returns the real path behind a relative name, unless either is off limits.
func (r Runner) locate(name string) (string, error) {
	if why := permissions.OffLimits(name); why != "" {
		return "", errors.New(why)
	}
	resolved, err := r.follow(name)
	if err != nil {
		return "", err
	}
	if why := permissions.OffLimits(resolved); why != "" {
		return "", errors.New(name + " goes through a link: " + why)
	}
	return resolved, nil
}
