package github

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// target is the default branch, on which changes land.
type target struct {
	Name   string
	Commit struct{ SHA string }
	// Protected covers rulesets too; Protection is what any reader may see of
	// classic branch protection.
	Protected  bool
	Protection struct {
		Enabled bool
		Checks  struct {
			Contexts []string
			Checks   []struct {
				Context string
				AppID   int64 `json:"app_id"`
			}
		} `json:"required_status_checks"`
	}

	repo *gh.Repository
}

func (t target) branch() forge.Branch { return forge.Branch{Name: t.Name, Head: t.Commit.SHA} }

func (c *Client) repository(ctx context.Context) (*gh.Repository, error) {
	repo, _, err := c.api.Repositories.Get(ctx, c.owner, c.name)
	return repo, classify(err, readRepo)
}

func (c *Client) target(ctx context.Context) (target, error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return target{}, err
	}
	name := cmp.Or(c.branch, repo.GetDefaultBranch())
	t := target{repo: repo}
	_, err = c.call(ctx, http.MethodGet, c.path("branches", name), nil, &t)
	return t, classify(err, readContents)
}

// Default implements forge.Forge.
func (c *Client) Default(ctx context.Context) (forge.Branch, error) {
	t, err := c.target(ctx)
	return t.branch(), err
}

// branchHead returns where a branch points, or "" if there is none.
func (c *Client) branchHead(ctx context.Context, branch string) (string, error) {
	// Unlike a plain read, this one answers a missing branch with a list that has an ETag.
	var refs []*gh.Reference
	if _, err := c.call(ctx, http.MethodGet, c.path("git/matching-refs/heads", branch), nil, &refs); err != nil {
		return "", classify(err, readContents)
	}
	for _, ref := range refs {
		if ref.GetRef() == "refs/heads/"+branch {
			return ref.GetObject().GetSHA(), nil
		}
	}
	return "", nil
}

// removeBranch deletes a branch, unless someone has moved it from head.
func (c *Client) removeBranch(ctx context.Context, branch, head string) error {
	if at, err := c.branchHead(ctx, branch); err != nil || at != head {
		return err
	}
	_, err := c.api.Git.DeleteRef(ctx, c.owner, c.name, "heads/"+branch)
	if _, ok := refused(err, http.StatusNotFound, http.StatusUnprocessableEntity); ok {
		return nil // gone meanwhile, or a rule keeps it
	}
	return classify(err, push)
}

// holds reports whether commit is head or one of its ancestors.
func (c *Client) holds(ctx context.Context, head, commit string) (bool, error) {
	if head == commit {
		return true, nil
	}
	// Only the first page carries the diff, which may be huge.
	comparison, _, err := c.api.Repositories.CompareCommits(ctx, c.owner, c.name, commit, head, &gh.ListOptions{Page: 2, PerPage: 1})
	if _, ok := refused(err, http.StatusNotFound); ok {
		return false, nil
	}
	return comparison.GetStatus() == "ahead", classify(err, readContents)
}

// mayWrite reports whether a user is a person with write permission. An
// author's association with the repository does not tell.
func (c *Client) mayWrite(ctx context.Context, user *gh.User) (bool, error) {
	login := user.GetLogin()
	if login == "" || isBot(user) {
		return false, nil
	}
	if known, ok := c.writers.Load(login); ok {
		return known == true, nil
	}
	level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.name, login)
	if _, unknown := refused(err, http.StatusNotFound); err != nil && !unknown {
		return false, classify(err, readPeople)
	}
	may := level.GetPermission() == "write" || level.GetPermission() == "admin"
	c.writers.Store(login, may)
	return may, nil
}

// writer is mayWrite for a login that came from person.
func (c *Client) writer(ctx context.Context) hosted.MayWrite {
	return func(login string) (bool, error) { return c.mayWrite(ctx, &gh.User{Login: &login}) }
}

// person returns a user's login, or "" for a bot.
func person(user *gh.User) string {
	if isBot(user) {
		return ""
	}
	return user.GetLogin()
}

func isBot(user *gh.User) bool {
	return user.GetType() == "Bot" || strings.HasSuffix(user.GetLogin(), "[bot]")
}
