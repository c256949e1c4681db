package githubtest

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

func (s *Server) getRepository(*call) reply { return ok(s.repositoryJSON()) }

func (s *Server) getBranch(c *call) reply {
	name := c.params["branch"]
	if s.heads[name] == "" {
		return failure(http.StatusNotFound, "Branch not found")
	}
	protected := name == s.DefaultBranch && s.settings.protected()
	checks := object{"contexts": []string{}, "checks": []object{}}
	if protected && s.settings.Classic {
		checks["contexts"] = append([]string{}, s.settings.RequiredChecks...)
		checks["checks"] = each(s.settings.RequiredChecks, func(name string) object { return object{"context": name, "app_id": actionsID} })
	}
	return ok(s.withURLs(object{
		"name": name, "commit": s.commitJSON(s.heads[name]), "_links": object{"html": s.web, "self": s.URL}, "protected": protected,
		"protection": object{"enabled": protected && s.settings.Classic, "required_status_checks": checks},
	}, "protection"))
}

func (s *Server) getProtection(c *call) reply {
	if s.users[c.user] != Admin || !s.settings.Classic {
		return notFound
	}
	protection := object{"required_signatures": object{"enabled": s.settings.SignedCommits, "url": s.URL + "/required_signatures"}}
	protection["lock_branch"] = object{"enabled": s.settings.Locked}
	if s.settings.RequiredReview {
		protection["required_pull_request_reviews"] = object{
			"dismiss_stale_reviews": false, "require_code_owner_reviews": false, "required_approving_review_count": 1,
		}
	}
	return ok(protection)
}

func (s *Server) listRules(c *call) reply {
	if s.settings.Classic || !s.settings.protected() {
		return ok([]object{})
	}
	rules := []object{{"type": "non_fast_forward"}}
	teams := []object{}
	if s.settings.RequiredTeam {
		teams = append(teams, object{"file_patterns": []string{"*"}, "minimum_approvals": 1, "reviewer": object{"id": 1, "type": "Team"}})
	}
	if s.settings.needsPull() {
		rules = append(rules,
			object{"type": "max_file_size", "parameters": object{"max_file_size": 10}}, // newer than go-github v60
			object{"type": "pull_request", "parameters": object{
				"required_approving_review_count": s.approvalsNeeded(), "required_reviewers": teams, "dismiss_stale_reviews_on_push": true,
				"require_code_owner_review": false, "require_last_push_approval": false, "required_review_thread_resolution": false,
			}},
			object{"type": "required_status_checks", "parameters": object{
				"strict_required_status_checks_policy": s.settings.UpToDate,
				"required_status_checks":               each(s.settings.RequiredChecks, func(name string) object { return object{"context": name} }),
			}})
	}
	if s.settings.Locked {
		rules = append(rules, object{"type": "update"})
	}
	if s.settings.MergeQueue {
		rules = append(rules, object{"type": "merge_queue"})
	}
	if s.settings.SignedCommits {
		rules = append(rules, object{"type": "required_signatures"})
	}
	return ok(page(s, c, rules, func(o object) object { return o }))
}

func (s *Server) approvalsNeeded() int {
	if s.settings.RequiredReview {
		return 1
	}
	return 0
}

func (s *Server) getPermission(c *call) reply {
	login := c.params["username"]
	if isBot(login) {
		return failure(http.StatusNotFound, login+" is not a user")
	}
	role, permission := s.users[login], Read
	if s.mayWrite(login) {
		permission = role
	}
	user := s.userJSON(login)
	user["role_name"] = role
	return ok(object{"permission": permission, "role_name": role, "user": user})
}

func (s *Server) compare(c *call) reply {
	base, head, _ := strings.Cut(c.params["basehead"], "...")
	common, found := s.git("merge-base", base, head)
	status := "diverged"
	switch {
	case !found:
		return notFound
	case base == head:
		status = "identical"
	case common == base:
		status = "ahead"
	case common == head:
		status = "behind"
	}
	return ok(s.withURLs(object{
		"status": status, "base_commit": s.commitJSON(base), "merge_base_commit": s.commitJSON(common),
		"ahead_by": 0, "behind_by": 0, "total_commits": 0, "commits": []object{},
	}, "html permalink diff patch"))
}

func (s *Server) listRefs(c *call) reply {
	branches := slices.DeleteFunc(slices.Sorted(maps.Keys(s.heads)), func(b string) bool { return !strings.HasPrefix("heads/"+b, c.params["ref"]) })
	return ok(each(branches, func(b string) object { return s.refJSON(b, s.heads[b]) }))
}

func (s *Server) updateRef(c *call) reply {
	branch := strings.TrimPrefix(c.params["ref"], "heads/")
	want := decode[struct {
		SHA   string
		Force bool
	}](s, c)
	switch {
	case s.heads[branch] == "":
		return unprocessable("Reference does not exist")
	case branch == s.DefaultBranch && s.settings.barsPush() && s.users[c.user] != Admin:
		return unprocessable("Repository rule violations found\n\nChanges must be made through a pull request.")
	case !want.Force && !s.isAncestor(s.heads[branch], want.SHA):
		return unprocessable("Update is not a fast forward")
	}
	s.mustGit("update-ref", "refs/heads/"+branch, want.SHA)
	return ok(s.refJSON(branch, want.SHA))
}

func (s *Server) deleteRef(c *call) reply {
	if s.heads[strings.TrimPrefix(c.params["ref"], "heads/")] == "" {
		return unprocessable("Reference does not exist")
	}
	s.mustGit("update-ref", "-d", "refs/"+c.params["ref"])
	return reply{status: http.StatusNoContent}
}
