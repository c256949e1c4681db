package github

import (
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v60/github"
)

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
