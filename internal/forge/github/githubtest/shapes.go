package githubtest

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"time"
)

// The replies have every field that GitHub's description requires. Those that
// ooda does not read hold a filler.

const (
	nodePrefix = "N_"
	longAgo    = "2020-01-01T00:00:00Z"
)

// fill gives each of the space-separated fields a value, unless it has one.
func fill(o object, value any, fields string) object {
	for field := range strings.FieldsSeq(fields) {
		if _, ok := o[field]; !ok {
			o[field] = value
		}
	}
	return o
}

// withURLs fills url, and NAME_url for each name.
func (s *Server) withURLs(o object, names string) object {
	for name := range strings.FieldsSeq(names) {
		fill(o, s.web, name+"_url")
	}
	return fill(o, s.web, "url")
}

// entity fills what nearly all objects have, and the fields that are null.
func (s *Server) entity(id int64, urls, nulls string, o object) object {
	o["id"], o["node_id"] = id, fmt.Sprint(nodePrefix, id)
	return fill(s.withURLs(o, urls), nil, nulls)
}

func idOf(name string) int64 { return int64(crc32.ChecksumIEEE([]byte(name))) }

func isBot(login string) bool { return strings.HasSuffix(login, "[bot]") }

func orNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}

func (s *Server) userJSON(login string) object {
	kind := "User"
	if isBot(login) {
		kind = "Bot"
	}
	return s.entity(idOf(login), "avatar events followers following gists html organizations received_events repos starred subscriptions",
		"gravatar_id", object{"login": login, "type": kind, "site_admin": false})
}

func (s *Server) repositoryJSON() object {
	o := s.entity(1, `archive assignees blobs branches collaborators comments commits compare contents contributors deployments
		downloads events forks git git_commits git_refs git_tags hooks html issue_comment issue_events issues keys labels languages merges
		milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn tags teams trees`,
		"description homepage language license mirror_url", object{
			"name": strings.TrimPrefix(Repo, owner+"/"), "full_name": Repo, "owner": s.userJSON(owner), "url": s.URL + "/repos/" + Repo,
			"clone_url": s.CloneURL, "default_branch": s.DefaultBranch, "has_issues": true, "allow_auto_merge": !s.settings.NoAutoMerge,
			"allow_squash_merge": s.allows("squash"), "allow_merge_commit": s.allows("merge"), "allow_rebase_merge": s.allows("rebase"),
			"custom_properties": object{"tier": "gold", "teams": []string{"web", "shop"}, "audited": true, "owner": nil},
		})
	fill(o, false, "fork private archived disabled has_downloads has_projects has_wiki has_pages has_discussions")
	fill(o, 0, "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count network_count subscribers_count")
	return fill(o, longAgo, "pushed_at created_at updated_at")
}

func (s *Server) commitJSON(sha string) object {
	detail := object{"message": "", "comment_count": 0, "tree": s.withURLs(object{"sha": sha}, "")}
	return fill(s.withURLs(object{
		"sha": sha, "node_id": sha, "parents": []object{}, "commit": fill(s.withURLs(detail, ""), nil, "author committer"),
	}, "html comments"), nil, "author committer")
}

func (s *Server) refJSON(branch, sha string) object {
	return s.withURLs(object{"ref": "refs/heads/" + branch, "node_id": branch, "object": s.withURLs(object{"type": "commit", "sha": sha}, "")}, "")
}

func (s *Server) labelJSON(name string) object {
	return s.entity(idOf(name), "", "", object{"name": name, "description": "", "color": "ededed", "default": false})
}

func (s *Server) links(names string) object { return fill(object{}, object{"href": s.web}, names) }

// itemJSON is what issues and pull requests share.
func (s *Server) itemJSON(it *item, kind string) object {
	state := Closed
	if it.State == Open {
		state = Open
	}
	o := s.entity(int64(it.Number), "comments", "assignee milestone", object{
		"number": it.Number, "title": it.Title, "body": it.Body, "user": s.userJSON(it.Author), "state": state, "locked": false,
		"labels": each(it.Labels, s.labelJSON), "author_association": "NONE",
		"created_at": it.created, "updated_at": it.updated, "closed_at": orNull(it.closed),
		"url": fmt.Sprint(s.URL, "/repos/", Repo, "/issues/", it.Number), "html_url": fmt.Sprint(s.web, "/", Repo, "/", kind, "/", it.Number),
	})
	if it.assignee != "" {
		o["assignee"] = s.userJSON(it.assignee)
	}
	return o
}

func (s *Server) issueJSON(it *item) object {
	o := s.withURLs(s.itemJSON(it, "issues"), "events labels repository")
	o["comments"] = len(it.Comments)
	o["reactions"] = fill(s.withURLs(object{"total_count": it.thumbsUp, "+1": it.thumbsUp}, ""), 0, "-1 laugh confused heart hooray eyes rocket")
	if it.Branch != "" {
		o["pull_request"] = s.withURLs(object{}, "diff html patch")
	}
	return o
}

// listedPullJSON lacks merged and mergeable, as GitHub's lists do.
func (s *Server) listedPullJSON(pr *item) object {
	side := func(branch, sha string, fork bool) object {
		repo := s.repositoryJSON()
		if fork {
			repo["id"], repo["fork"] = 2, true
		}
		return object{"label": owner + ":" + branch, "ref": branch, "sha": sha, "repo": repo, "user": s.userJSON(owner)}
	}
	o := s.withURLs(s.itemJSON(pr, "pull"), "commits diff issue patch review_comment review_comments statuses")
	o["head"], o["base"], o["draft"] = side(pr.Branch, pr.Head, pr.fork), side(pr.Base, s.heads[pr.Base], false), pr.Draft
	o["_links"] = s.links("comments commits statuses html issue review_comments review_comment self")
	o["requested_reviewers"], o["requested_teams"] = s.reviewersJSON(pr)
	o["merge_commit_sha"] = strings.Repeat("7", len(pr.Head)) // a trial merge, on no branch
	if pr.State == Merged {
		o["merged_at"], o["merge_commit_sha"] = pr.closed, pr.MergeCommit
	}
	if how := pr.pending; pr.AutoMerge {
		o["auto_merge"] = object{"enabled_by": s.userJSON(how.by), "merge_method": how.Method, "commit_title": how.Title, "commit_message": how.Message}
	}
	return fill(o, nil, "merged_at auto_merge")
}

func (s *Server) reviewersJSON(pr *item) (users, teams []object) {
	users, teams = []object{}, []object{}
	for _, name := range pr.Reviewers {
		if slug, ok := strings.CutPrefix(name, owner+"/"); ok {
			team := object{"name": slug, "slug": slug, "permission": "push", "type": "organization"}
			teams = append(teams, s.entity(idOf(name), "members html repositories", "description parent", team))
		} else {
			users = append(users, s.userJSON(name))
		}
	}
	return users, teams
}

func (s *Server) pullJSON(pr *item) object {
	o := s.listedPullJSON(pr)
	state, _ := s.mergeState(pr)
	o["merged"], o["mergeable_state"], o["maintainer_can_modify"] = pr.State == Merged, state, false
	switch pr.State {
	case Open:
		o["mergeable"] = state != "dirty"
	case Merged:
		o["merged_by"] = s.userJSON(pr.MergedBy)
	}
	if s.settings.Undecided {
		o["mergeable"], o["mergeable_state"] = nil, "unknown"
	}
	return fill(fill(o, 0, "additions deletions changed_files comments review_comments commits"), nil, "mergeable merged_by")
}

func (s *Server) commentJSON(c Comment) object {
	o := s.entity(c.id, "html issue", "", object{
		"user": s.userJSON(c.Author), "body": c.Body, "created_at": c.at, "updated_at": c.at, "author_association": "NONE",
	})
	if c.Author == AppBot {
		o["performed_via_github_app"] = s.appJSON(appID, "ooda")
	}
	return o
}

func (s *Server) reviewJSON(r review) object {
	o := s.withURLs(s.commentJSON(r.Comment), "pull_request")
	o["state"], o["commit_id"], o["submitted_at"], o["_links"] = r.verdict, r.commit, r.at, s.links("html pull_request")
	return o
}

func (s *Server) lineCommentJSON(c Comment) object {
	o := s.withURLs(s.commentJSON(c), "pull_request")
	o["path"], o["line"], o["pull_request_review_id"], o["_links"] = c.Path, c.Line, c.review, s.links("self html pull_request")
	return fill(o, "", "diff_hunk commit_id original_commit_id")
}

func (s *Server) appJSON(id int64, slug string) object {
	o := object{"name": slug, "slug": slug, "owner": s.userJSON(owner), "permissions": object{}, "events": []string{}}
	return fill(s.entity(id, "external html", "description", o), longAgo, "created_at updated_at")
}

// withResult sets status and conclusion.
func withResult(o object, result string) object {
	if o["status"], o["conclusion"] = "completed", result; result == Running {
		o["status"], o["conclusion"] = Running, nil
	}
	return o
}

func (s *Server) checkRunJSON(r *run, j Job) object {
	output := fill(object{"annotations_count": 0, "annotations_url": s.web}, nil, "title summary text")
	return withResult(s.entity(j.id, "html details", "started_at completed_at external_id", object{
		"name": j.Name, "head_sha": r.Commit, "check_suite": object{"id": r.ID}, "output": output,
		"app": s.appJSON(actionsID, "github-actions"), "pull_requests": []object{},
	}), j.Result)
}

func (s *Server) jobJSON(r *run, j Job) object {
	const nulls = "workflow_name head_branch completed_at runner_id runner_name runner_group_id runner_group_name"
	return withResult(s.entity(j.id, "run html check_run", nulls, object{
		"name": j.Name, "run_id": r.ID, "head_sha": r.Commit, "started_at": r.at, "created_at": r.at, "labels": []string{},
	}), j.Result)
}

func (s *Server) statusJSON(j Job) object {
	state := j.Result
	if state == Running {
		state = "pending"
	}
	o := s.entity(j.id, "target avatar", "", object{"context": j.Name, "state": state, "description": j.Log})
	return fill(o, longAgo, "created_at updated_at")
}

func (s *Server) runURL(r *run) string { return fmt.Sprint(s.web, "/", Repo, "/actions/runs/", r.ID) }

func (s *Server) runJSON(r *run) object {
	name, event := r.Workflow, "workflow_dispatch"
	if name == "" {
		name, event = cmp.Or(r.file, "ci.yml"), cmp.Or(r.event, "push")
	}
	return withResult(s.entity(r.ID, "jobs logs check_suite cancel rerun artifacts workflow", "head_branch head_commit pull_requests", object{
		"name": name, "display_title": name, "path": ".github/workflows/" + name, "workflow_id": idOf(name), "event": event,
		"head_sha": r.Commit, "run_number": r.ID, "check_suite_id": r.ID, "html_url": s.runURL(r), "created_at": r.at, "updated_at": r.at,
		"repository": s.repositoryJSON(), "head_repository": s.repositoryJSON(),
	}), r.result())
}
