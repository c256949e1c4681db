package githubtest

import (
	"net/http"
	"regexp"
	"strings"
)

const repoPath = "/repos/{owner}/{repo}"

// route is a kind of request. Git has no handler, and GraphQL no path.
type route struct {
	op      Op
	write   bool
	method  string
	path    string // as the OpenAPI description has it
	pattern *regexp.Regexp
	handle  func(*Server, *call) reply
}

var routes = []route{
	rest(MintToken, http.MethodPost, "/app/installations/{installation_id}/access_tokens", (*Server).mintToken),
	get("", (*Server).getRepository),
	get("/branches/{branch}/protection", (*Server).getProtection),
	get("/branches/{branch}", (*Server).getBranch),
	get("/rules/branches/{branch}", (*Server).listRules),
	get("/collaborators/{username}/permission", (*Server).getPermission),
	get("/compare/{basehead}", (*Server).compare),
	get("/git/matching-refs/{ref}", (*Server).listRefs),
	write(UpdateRef, http.MethodPatch, "/git/refs/{ref}", (*Server).updateRef),
	write(DeleteRef, http.MethodDelete, "/git/refs/{ref}", (*Server).deleteRef),

	get("/pulls", (*Server).listPulls),
	get("/pulls/{pull_number}", onItem((*Server).getPull)),
	get("/pulls/{pull_number}/reviews", onItem((*Server).listReviews)),
	get("/pulls/{pull_number}/comments", onItem((*Server).listLineComments)),
	write(CreatePull, http.MethodPost, "/pulls", (*Server).createPull),
	write(EditPull, http.MethodPatch, "/pulls/{pull_number}", onItem((*Server).editPull)),
	write(MergePull, http.MethodPut, "/pulls/{pull_number}/merge", onItem((*Server).mergePull)),
	write(RequestReviewers, http.MethodPost, "/pulls/{pull_number}/requested_reviewers", onItem((*Server).requestReviewers)),

	get("/issues", (*Server).listIssues),
	get("/issues/{issue_number}/events", onItem((*Server).listEvents)),
	get("/issues/{issue_number}/comments", onItem((*Server).listComments)),
	write(CreateComment, http.MethodPost, "/issues/{issue_number}/comments", onItem((*Server).createComment)),
	write(EditComment, http.MethodPatch, "/issues/comments/{comment_id}", (*Server).editComment),
	write(AddLabel, http.MethodPost, "/issues/{issue_number}/labels", onItem((*Server).addLabels)),

	get("/commits/{ref}/check-runs", (*Server).listCheckRuns),
	get("/commits/{ref}/status", (*Server).getStatus),
	get("/actions/runs", (*Server).listRuns),
	get("/actions/runs/{run_id}", (*Server).getRun),
	get("/actions/runs/{run_id}/jobs", (*Server).listJobs),
	get("/actions/jobs/{job_id}/logs", (*Server).getLog),
	get("/actions/workflows/{workflow_id}/runs", (*Server).listRuns),
	write(Dispatch, http.MethodPost, "/actions/workflows/{workflow_id}/dispatches", (*Server).dispatch),
}

func rest(op Op, method, path string, handle func(*Server, *call) reply) route {
	pattern := regexp.MustCompile(`\{(\w+)\}`).ReplaceAllStringFunc(path, func(param string) string {
		name := strings.Trim(param, "{}")
		if name == "branch" || name == "ref" {
			return "(?P<" + name + ">.+)"
		}
		return "(?P<" + name + ">[^/]+)"
	})
	return route{op: op, method: method, path: path, pattern: regexp.MustCompile("^" + pattern + "$"), handle: handle}
}

func get(path string, handle func(*Server, *call) reply) route {
	return rest(Op("GET "+path), http.MethodGet, repoPath+path, handle)
}

func write(op Op, method, path string, handle func(*Server, *call) reply) route {
	r := rest(op, method, repoPath+path, handle)
	r.write = true
	return r
}

// onItem finds the issue or pull request that a path names.
func onItem(handle func(*Server, *call, *item) reply) func(*Server, *call) reply {
	return func(s *Server, c *call) reply {
		it := s.item(int(c.number("pull_number") + c.number("issue_number")))
		if it == nil || c.params["pull_number"] != "" && it.Branch == "" {
			return notFound
		}
		return handle(s, c, it)
	}
}

// findRoute serves the API both where Enterprise Server has it and at the root.
func findRoute(c *call) (route, map[string]string) {
	switch path := c.URL.Path; {
	case path == "/api/graphql", path == "/graphql":
		return graphRoute(c), nil
	case strings.HasSuffix(path, ".git/git-receive-pack") && len(c.body) > len("0000"): // less is git's probe
		return route{op: Push, write: true}, nil
	case strings.HasPrefix(path, "/"+Repo+".git/"):
		return route{op: Fetch}, nil
	}
	for _, r := range routes {
		if m := r.pattern.FindStringSubmatch(strings.TrimPrefix(c.URL.Path, apiPath)); m != nil && r.method == c.Method {
			params := map[string]string{}
			for i, name := range r.pattern.SubexpNames()[1:] {
				params[name] = m[i+1]
			}
			return r, params
		}
	}
	return route{}, nil
}
