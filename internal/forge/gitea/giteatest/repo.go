package giteatest

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git/gittest"
)

// Repo is a public repository, with what people do to it.
type Repo struct {
	*Server
	Owner, Name string
	// Bare is Gitea's own copy, to be read only.
	Bare *gittest.Repo

	t          *testing.T
	mu         sync.Mutex
	writes     []Write
	afterWrite func(Write) bool
}

// NewRepo makes a repository of Owner's from the seed's branch main. The other accounts are its collaborators.
func (s *Server) NewRepo(t *testing.T, seed *gittest.Repo) *Repo {
	t.Helper()
	r := s.NewRepoIn(t, Owner, seed)
	r.Grant(Maintainer, sdk.AccessModeWrite)
	r.Grant(Bot, sdk.AccessModeWrite)
	r.Grant(Outsider, sdk.AccessModeRead)
	return r
}

// NewRepoIn makes a repository with no collaborators, for Owner or an organization of theirs.
func (s *Server) NewRepoIn(t *testing.T, owner string, seed *gittest.Repo) *Repo {
	t.Helper()
	r := &Repo{Server: s, Owner: owner, Name: fmt.Sprint("shop-", s.count.Add(1)), t: t}
	_, _, err := s.As(admin).AdminCreateRepo(owner, sdk.CreateRepoOption{Name: r.Name, DefaultBranch: "main"})
	require.NoError(t, err)
	r.Bare = gittest.At(t, filepath.Join(s.dir, "repositories", owner, r.Name+".git"))
	s.repos.Store(r.Name, r)
	seed.Git("push", "--quiet", r.urlFor(Owner), "main")
	r.eventually("Gitea has taken in the first push", func() bool {
		repo, _, err := s.As(Owner).GetRepo(owner, r.Name)
		return err == nil && !repo.Empty
	})
	return r
}

// FullName is owner/name.
func (r *Repo) FullName() string { return r.Owner + "/" + r.Name }

// CloneURL holds no credentials.
func (r *Repo) CloneURL() string { return r.URL + "/" + r.FullName() + ".git" }

func (r *Repo) urlFor(login string) string {
	return strings.Replace(r.CloneURL(), "://", "://"+login+":"+r.Token(login)+"@", 1)
}

// eventually waits for what Gitea does in the background.
func (r *Repo) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		require.True(r.t, time.Now().Before(deadline), "still waiting until "+what)
	}
}

// Grant makes an account a collaborator.
func (r *Repo) Grant(login string, mode sdk.AccessMode) {
	r.t.Helper()
	_, err := r.As(Owner).AddCollaborator(r.Owner, r.Name, login, sdk.AddCollaboratorOption{Permission: &mode})
	require.NoError(r.t, err)
}

// Protect protects main. Only Owner may still push to it.
func (r *Repo) Protect(rule sdk.CreateBranchProtectionOption) {
	r.t.Helper()
	rule.RuleName, rule.EnableStatusCheck = "main", len(rule.StatusCheckContexts) > 0
	rule.EnablePush, rule.EnablePushWhitelist, rule.PushWhitelistUsernames = true, true, []string{Owner}
	_, _, err := r.As(Owner).CreateBranchProtection(r.Owner, r.Name, rule)
	require.NoError(r.t, err)
}

// Commit has Owner push a commit to a branch, which starts from main if it is new.
func (r *Repo) Commit(branch, message string, files gittest.Files) string {
	r.t.Helper()
	clone := r.Bare.Clone()
	if r.Bare.Branch(branch) != "" {
		clone.Git("switch", "--quiet", branch)
	}
	commit := clone.Commit(message, files)
	clone.Git("push", "--quiet", r.urlFor(Owner), "HEAD:refs/heads/"+branch)
	return commit
}

// OpenIssue returns the new issue's number.
func (r *Repo) OpenIssue(by, title, body string) int {
	r.t.Helper()
	issue, _, err := r.As(by).CreateIssue(r.Owner, r.Name, sdk.CreateIssueOption{Title: title, Body: body})
	require.NoError(r.t, err)
	return int(issue.Index)
}

// Label puts a label on an issue or a pull request, taking it off first if it is there.
func (r *Repo) Label(number int, by, name string) {
	r.t.Helper()
	id := r.LabelID(name)
	_, err := r.As(by).DeleteIssueLabel(r.Owner, r.Name, int64(number), id)
	require.NoError(r.t, err)
	_, _, err = r.As(by).AddIssueLabels(r.Owner, r.Name, int64(number), sdk.IssueLabelsOption{Labels: []int64{id}})
	require.NoError(r.t, err)
}

// LabelID makes the label if the repository lacks it.
func (r *Repo) LabelID(name string) int64 {
	r.t.Helper()
	labels, _, err := r.As(Owner).ListRepoLabels(r.Owner, r.Name, sdk.ListLabelsOptions{})
	require.NoError(r.t, err)
	for _, label := range labels {
		if label.Name == name {
			return label.ID
		}
	}
	label, _, err := r.As(Owner).CreateLabel(r.Owner, r.Name, sdk.CreateLabelOption{Name: name, Color: "#336699"})
	require.NoError(r.t, err)
	return label.ID
}

// Edit changes an issue or a pull request.
func (r *Repo) Edit(number int, by string, change sdk.EditIssueOption) {
	r.t.Helper()
	_, _, err := r.As(by).EditIssue(r.Owner, r.Name, int64(number), change)
	require.NoError(r.t, err)
}

// Close closes an issue or a pull request.
func (r *Repo) Close(number int, by string) {
	r.t.Helper()
	r.Edit(number, by, sdk.EditIssueOption{State: new(sdk.StateClosed)})
}

// Comment adds to a conversation.
func (r *Repo) Comment(number int, by, body string) {
	r.t.Helper()
	_, _, err := r.As(by).CreateIssueComment(r.Owner, r.Name, int64(number), sdk.CreateIssueCommentOption{Body: body})
	require.NoError(r.t, err)
}

// Comments returns what an account has said in a conversation.
func (r *Repo) Comments(number int, by string) (bodies []string) {
	r.t.Helper()
	comments, _, err := r.As(Owner).ListIssueComments(r.Owner, r.Name, int64(number), sdk.ListIssueCommentOptions{})
	require.NoError(r.t, err)
	for _, comment := range comments {
		if comment.Poster.UserName == by {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

// OpenPull proposes a branch for main, and returns the pull request's number.
func (r *Repo) OpenPull(by, branch, title, body string) int {
	r.t.Helper()
	pr, _, err := r.As(by).CreatePullRequest(r.Owner, r.Name, sdk.CreatePullRequestOption{Head: branch, Base: "main", Title: title, Body: body})
	require.NoError(r.t, err)
	return int(pr.Index)
}

// Pulls lists the pull requests, open or not, newest first.
func (r *Repo) Pulls() []*sdk.PullRequest {
	r.t.Helper()
	pulls, _, err := r.As(Owner).ListRepoPullRequests(r.Owner, r.Name, sdk.ListPullRequestsOptions{State: sdk.StateAll})
	require.NoError(r.t, err)
	return pulls
}

// Pull reads a pull request.
func (r *Repo) Pull(number int) *sdk.PullRequest {
	r.t.Helper()
	pr, _, err := r.As(Owner).GetPullRequest(r.Owner, r.Name, int64(number))
	require.NoError(r.t, err)
	return pr
}

// Review reviews a pull request's head, and returns the review's ID.
func (r *Repo) Review(number int, by string, state sdk.ReviewStateType, body string, lines ...sdk.CreatePullReviewComment) int64 {
	r.t.Helper()
	review, _, err := r.As(by).CreatePullReview(r.Owner, r.Name, int64(number), sdk.CreatePullReviewOptions{
		State: state, Body: body, CommitID: r.Pull(number).Head.Sha, Comments: lines,
	})
	require.NoError(r.t, err)
	return review.ID
}

// MergePull merges a pull request as Maintainer, once Gitea has looked for conflicts.
func (r *Repo) MergePull(number int) {
	r.t.Helper()
	var merged bool
	r.eventually("it can be merged", func() bool {
		ok, resp, err := r.As(Maintainer).MergePullRequest(r.Owner, r.Name, int64(number), sdk.MergePullRequestOption{Style: sdk.MergeStyleMerge})
		merged = ok
		return err != nil || resp.StatusCode != http.StatusMethodNotAllowed
	})
	require.True(r.t, merged)
}

// SetStatus reports a check on a commit, as a CI system does.
func (r *Repo) SetStatus(commit, name string, state sdk.StatusState, description string) {
	r.t.Helper()
	_, _, err := r.As(Owner).CreateStatus(r.Owner, r.Name, commit, sdk.CreateStatusOption{Context: name, State: state, Description: description})
	require.NoError(r.t, err)
}
