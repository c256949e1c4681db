package git

import (
	"cmp"
	"context"
	"strings"
)

// Identity tells this repository from others, wherever it is moved or cloned: it is the root
// commit. A shallow clone cannot know that, so it goes by its origin. The first answer
// stands, so that deepening the clone or rewriting its history does not lose the project.
func (r *Repo) Identity(ctx context.Context) (string, error) {
	if id := r.recall(identityFile); id != "" {
		return id, nil
	}
	tip := "HEAD"
	if name, err := r.DefaultBranch(ctx, ""); err == nil {
		if tip, err = r.DefaultHead(ctx, name); err != nil {
			return "", err
		}
	}
	id, idErr := r.git.line(ctx, "rev-list", "--first-parent", "--max-parents=0", tip, "--")
	shallow, shallowErr := r.IsShallow(ctx)
	origin, originErr := r.Origin(ctx)
	if err := cmp.Or(idErr, shallowErr, originErr); err != nil {
		return "", err
	}
	if shallow && origin != "" {
		id = shortHash(strings.TrimSuffix(origin, ".git"))
	}
	if !shallow {
		r.remember(rootFile, id)
	}
	r.remember(identityFile, id)
	return id, nil
}

const (
	identityFile = "identity"
	rootFile     = "root-commit"
)

// FormerRoot returns the root commit by which the repository is known, if head's history has lost it.
func (r *Repo) FormerRoot(ctx context.Context, head string) string {
	id := r.recall(rootFile)
	if shallow, _ := r.IsShallow(ctx); shallow || id == "" {
		return ""
	}
	if kept, _ := r.IsAncestor(ctx, id, head); kept { // git does not know a commit that is gone
		return ""
	}
	return id
}
