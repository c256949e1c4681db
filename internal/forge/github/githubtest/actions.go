package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const actionsID = 15368

func (s *Server) listCheckRuns(c *call) reply {
	if s.settings.NoChecksAPI {
		return failure(http.StatusForbidden, "Resource not accessible by personal access token")
	}
	var all []object
	for _, r := range s.runs {
		if r.Commit == c.params["ref"] {
			all = append(all, each(r.jobs, func(j Job) object { return s.checkRunJSON(r, j) })...)
		}
	}
	return ok(object{"total_count": len(all), "check_runs": page(s, c, all, func(o object) object { return o })})
}

func (s *Server) getStatus(c *call) reply {
	all, state := s.statuses[c.params["ref"]], Success
	switch sum := (&run{jobs: all}).result(); {
	case len(all) == 0, sum == Running:
		state = "pending"
	case sum != Success:
		state = Failure
	}
	return ok(s.withURLs(object{
		"state": state, "sha": c.params["ref"], "total_count": len(all), "repository": s.repositoryJSON(),
		"statuses": page(s, c, all, s.statusJSON),
	}, "commit"))
}

func (s *Server) listRuns(c *call) reply {
	if s.settings.NoActionsAPI {
		return failure(http.StatusForbidden, "Resource not accessible by integration")
	}
	workflow, commit := c.params["workflow_id"], c.URL.Query().Get("head_sha")
	var found []*run
	for _, r := range slices.Backward(s.runs) {
		hidden := r.Workflow != "" && s.settings.HideRuns
		if !hidden && (workflow == "" || workflow == r.Workflow) && (commit == "" || commit == r.Commit) {
			found = append(found, r)
		}
	}
	return ok(object{"total_count": len(found), "workflow_runs": page(s, c, found, s.runJSON)})
}

func (s *Server) getRun(c *call) reply {
	r := s.runByID(c.number("run_id"))
	if r == nil || r.Workflow != "" && s.settings.HideRuns {
		return notFound
	}
	return ok(s.runJSON(r))
}

func (s *Server) listJobs(c *call) reply {
	r := s.runByID(c.number("run_id"))
	if r == nil {
		return notFound
	}
	return ok(object{"total_count": len(r.jobs), "jobs": page(s, c, r.jobs, func(j Job) object { return s.jobJSON(r, j) })})
}

func (s *Server) getLog(c *call) reply {
	c.header.Set("Location", s.storage+"/"+c.params["job_id"]+"?signature=signed")
	return reply{status: http.StatusFound}
}

// serveLog is the storage host, which must never see a token.
func (s *Server) serveLog(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		s.t.Error("the token followed a redirect to another host")
	}
	var jobs []Job
	s.locked(func() {
		for _, run := range s.runs {
			jobs = append(jobs, run.jobs...)
		}
	})
	i := slices.IndexFunc(jobs, func(j Job) bool { return r.URL.Path == fmt.Sprint("/", j.id) })
	if i < 0 || jobs[i].Log == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	for line := range strings.Lines(jobs[i].Log) {
		_, _ = fmt.Fprint(w, "2026-01-02T03:04:05.0000000Z ", line)
	}
}

func (s *Server) dispatch(c *call) reply {
	want := decode[struct {
		Ref     string
		Inputs  map[string]string
		Details bool `json:"return_run_details"`
	}](s, c)
	switch {
	case want.Details && s.settings.NoRunDetails:
		return unprocessable(`Invalid request. "return_run_details" is not a permitted key.`)
	case s.heads[want.Ref] == "":
		return unprocessable("No ref found for: " + want.Ref)
	}
	r := s.addRun(Deploy{Workflow: c.params["workflow_id"], Commit: s.heads[want.Ref], Inputs: want.Inputs, Result: Running})
	s.started = append(s.started, r.Deploy)
	if !want.Details {
		return reply{status: http.StatusNoContent}
	}
	return ok(object{"workflow_run_id": r.ID, "run_url": s.URL, "html_url": s.runURL(r)})
}
