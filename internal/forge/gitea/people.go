package gitea

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// writers remembers who may write.
//
// Gitea tells a person's permission only to an admin of the repository. Anyone
// may list its assignees, who are exactly its writers, unless a team that cannot
// write has access: then that team's members may be among them.
type writers struct {
	mu        sync.Mutex
	read      bool
	admin     bool
	assignees []*sdk.User
	mixed     bool        // some assignees may not be writers
	teams     []*sdk.Team // that may write
	known     map[string]bool
}

// person returns the login of whoever wrote something. What was migrated from
// another forge keeps its original author, and is in the name of whoever migrated it.
func person(user *sdk.User, originalAuthor string) string {
	if user == nil || user.ID <= 0 || originalAuthor != "" { // Actions and deleted users have negative IDs
		return ""
	}
	return user.UserName
}

func (c *Client) mayWrite(ctx context.Context) hosted.MayWrite {
	return func(login string) (bool, error) {
		w := &c.writers
		w.mu.Lock()
		defer w.mu.Unlock()
		if may, ok := w.known[login]; ok || login == "" {
			return may, nil
		}
		if err := c.readWriters(ctx); err != nil {
			return false, err
		}
		may, err := c.lookUp(ctx, login)
		if err != nil {
			return false, classify(err, readPeople)
		}
		w.known[login] = may
		return may, nil
	}
}

func (c *Client) readWriters(ctx context.Context) error {
	w := &c.writers
	if w.read {
		return nil
	}
	repo, err := c.repository(ctx)
	if err != nil {
		return err
	}
	if w.assignees, _, err = c.api(ctx).GetAssignees(c.owner, c.name); err != nil {
		return classify(err, readPeople)
	}
	teams, _, err := c.api(ctx).GetRepoTeams(c.owner, c.name)
	if _, noOrganization := refused(err, http.StatusMethodNotAllowed); err != nil && !noOrganization {
		return classify(err, readPeople)
	}
	w.teams = slices.DeleteFunc(slices.Clone(teams), func(t *sdk.Team) bool { return !writesCode(t) })
	w.admin, w.mixed = repo.Permissions != nil && repo.Permissions.Admin, len(w.teams) < len(teams)
	w.read, w.known = true, map[string]bool{}
	return nil
}

func canWrite(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

func writesCode(t *sdk.Team) bool {
	return t.Permission == sdk.AccessModeAdmin || t.Permission == sdk.AccessModeOwner || canWrite(sdk.AccessMode(t.UnitsMap[string(sdk.RepoUnitCode)]))
}

func (c *Client) lookUp(ctx context.Context, login string) (bool, error) {
	w := &c.writers
	if w.admin {
		level, _, err := c.api(ctx).CollaboratorPermission(c.owner, c.name, login)
		if _, unknown := refused(err, http.StatusNotFound); err != nil && !unknown {
			return false, err
		}
		if err == nil && canWrite(level.Permission) { // a lower level may hide a team's right to the code
			return true, nil
		}
	}
	listed := slices.ContainsFunc(w.assignees, func(u *sdk.User) bool { return strings.EqualFold(u.UserName, login) })
	if !listed || !w.mixed {
		return listed, nil
	}
	return c.inWritingTeam(ctx, login)
}

// inWritingTeam sees the organization's owners, and the members of the teams that we are in.
func (c *Client) inWritingTeam(ctx context.Context, login string) (bool, error) {
	for _, team := range c.writers.teams {
		if _, _, err := c.api(ctx).GetTeamMember(team.ID, login); !hidden(err) {
			return err == nil, err
		}
	}
	rights, _, err := c.api(ctx).GetOrgPermissions(c.owner, login)
	if _, unknown := refused(err, http.StatusNotFound); unknown {
		return false, nil
	}
	return err == nil && rights.IsOwner, err
}

// checkTeams names a team whose members would not be heard.
func (c *Client) checkTeams(ctx context.Context) error {
	w := &c.writers
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := c.readWriters(ctx); err != nil || !w.mixed {
		return err
	}
	for _, team := range w.teams {
		if team.Permission == sdk.AccessModeOwner || w.admin && canWrite(team.Permission) {
			continue
		}
		_, _, err := c.api(ctx).ListTeamMembers(team.ID, sdk.ListTeamMembersOptions{})
		if hidden(err) {
			return fault.Finalf("the members of the team %q cannot be told from readers, so they could not steer: "+
				"add the token's account to that team, and give the token %s", team.Name, readPeople.Needs)
		}
		if err != nil {
			return classify(err, readPeople)
		}
	}
	return nil
}
