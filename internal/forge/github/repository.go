package github

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git"
)

const gitUser = "x-access-token"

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

func (c *client) repository(ctx context.Context) (*gh.Repository, error) {
	repo, _, err := c.api.Repositories.Get(ctx, c.owner, c.name)
	return repo, classify(err, readRepo)
}

func (c *client) target(ctx context.Context) (target, error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return target{}, err
	}
	name := c.branch
	if name == "" {
		name = repo.GetDefaultBranch()
	}
	t := target{repo: repo}
	_, err = c.call(ctx, http.MethodGet, c.path("branches", name), nil, &t)
	return t, classify(err, readContents)
}

// Default implements forge.Forge.
func (c *client) Default(ctx context.Context) (forge.Branch, error) {
	t, err := c.target(ctx)
	return forge.Branch{Name: t.Name, Head: t.Commit.SHA}, err
}

// Remote implements forge.Forge.
func (c *client) Remote(ctx context.Context) (git.Remote, error) {
	address, token, err := c.gitAccess(ctx)
	if err != nil {
		return git.Remote{}, err
	}
	basic := base64.StdEncoding.EncodeToString([]byte(gitUser + ":" + token))
	return git.Remote{
		URL:     address,
		Secrets: []string{token, basic},
		Env: []string{
			"GIT_TERMINAL_PROMPT=0",
			"GIT_CONFIG_COUNT=4",
			// An empty value clears what the user's own config holds.
			"GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0=",
			"GIT_CONFIG_KEY_1=http." + address + ".extraHeader", "GIT_CONFIG_VALUE_1=",
			"GIT_CONFIG_KEY_2=http." + address + ".extraHeader", "GIT_CONFIG_VALUE_2=Authorization: Basic " + basic,
			// Git would take the header along.
			"GIT_CONFIG_KEY_3=http.followRedirects", "GIT_CONFIG_VALUE_3=false",
		},
	}, nil
}

// gitAccess returns the clone URL, once it is known to be fit for the token.
func (c *client) gitAccess(ctx context.Context) (address, token string, err error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return "", "", err
	}
	u, err := url.Parse(repo.GetCloneURL())
	if err != nil || u.User != nil || !private(u) || !strings.EqualFold(u.Hostname(), webHost(c.base)) {
		return "", "", fault.Finalf("the repository's clone URL is not an https address on %s, so it gets no token: check forge.base_url", webHost(c.base))
	}
	token, err = c.credentials.token(ctx)
	return u.String(), token, err
}

// branchHead returns where a branch points, or "" if there is none.
func (c *client) branchHead(ctx context.Context, branch string) (string, error) {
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
func (c *client) removeBranch(ctx context.Context, branch, head string) error {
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
func (c *client) holds(ctx context.Context, head, commit string) (bool, error) {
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
func (c *client) mayWrite(ctx context.Context, user *gh.User) (bool, error) {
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

func isBot(user *gh.User) bool {
	return user.GetType() == "Bot" || strings.HasSuffix(user.GetLogin(), "[bot]")
}
