package githubtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

// How a job or a deploy stands.
const (
	Running   = "in_progress"
	Success   = "success"
	Failure   = "failure"
	Cancelled = "cancelled"
	Skipped   = "skipped"
	Neutral   = "neutral"
)

// Job is one job of CI, which shows as a check run.
type Job struct {
	Name, Result, Log string

	id int64
}

func (j Job) passed() bool {
	return j.Result == Success || j.Result == Skipped || j.Result == Neutral
}

// Commit is a head that was pushed or merged.
type Commit struct {
	Branch, SHA string

	server *Server
}

// File returns a file of the commit, as Server.File does.
func (c Commit) File(name string) string { return c.server.File(c.SHA, name) }

// Deploy is a run that a dispatch started.
type Deploy struct {
	ID               int64
	Workflow, Commit string
	Inputs           map[string]string
	Result           string
}

// run is a workflow run: of CI if it has no Workflow.
type run struct {
	Deploy
	jobs []Job
	at   time.Time
	// file and event are set for any but the run of ci.yml on a push.
	file, event string
}

// result is the run's own if it has one, else the sum of its jobs.
func (r *run) result() string {
	for _, result := range []string{Running, Failure, Cancelled} {
		if slices.ContainsFunc(r.jobs, func(j Job) bool { return j.Result == result }) {
			return cmp.Or(r.Result, result)
		}
	}
	return cmp.Or(r.Result, Success)
}

// OnPush makes ci the repository's CI. It is called for the default branch's
// head now, and for each new head of any branch before its push is answered.
func (s *Server) OnPush(ci func(Commit) []Job) {
	s.do(func() {
		s.onPush = ci
		s.untested = append(s.untested, Commit{Branch: s.DefaultBranch, SHA: s.heads[s.DefaultBranch], server: s})
	})
}

// runCI calls out without the lock.
func (s *Server) runCI() {
	var commits []Commit
	var ci func(Commit) []Job
	s.locked(func() { commits, s.untested, ci = s.untested, nil, s.onPush })
	if ci == nil {
		return
	}
	for _, commit := range commits {
		if jobs := ci(commit); len(jobs) > 0 {
			s.SetJobs(commit.SHA, jobs...)
		}
	}
}

// SetJobs adds jobs to the latest CI run on a commit, replacing those of the same name.
func (s *Server) SetJobs(commit string, jobs ...Job) {
	s.do(func() {
		r := s.latestRun(commit)
		if r == nil {
			r = s.addRun(Deploy{Commit: commit})
		}
		r.jobs = s.upsert(r.jobs, jobs)
	})
}

// StartRun starts CI on a commit anew, with no jobs yet. A result that is not
// empty is the run's whatever its jobs say, such as Running or "startup_failure".
func (s *Server) StartRun(commit, result string) {
	s.do(func() { s.addRun(Deploy{Commit: commit, Result: result}) })
}

// AddRun adds a run of another workflow, or on another event than a push, such as "schedule".
func (s *Server) AddRun(commit, workflow, event string, jobs ...Job) {
	s.do(func() {
		r := s.addRun(Deploy{Commit: commit})
		r.file, r.event, r.jobs = workflow, event, s.upsert(nil, jobs)
	})
}

// SetStatuses is SetJobs for commit statuses, with Log as the description.
func (s *Server) SetStatuses(commit string, statuses ...Job) {
	s.do(func() { s.statuses[commit] = s.upsert(s.statuses[commit], statuses) })
}

func (s *Server) upsert(have, jobs []Job) []Job {
	for _, job := range jobs {
		job.id = s.nextID()
		have = append(slices.DeleteFunc(have, func(j Job) bool { return j.Name == job.Name }), job)
	}
	return have
}

func (s *Server) addRun(d Deploy) *run {
	d.ID = s.nextID()
	r := &run{Deploy: d, at: s.now()}
	s.runs = append(s.runs, r)
	return r
}

func (s *Server) latestRun(commit string) *run {
	for _, r := range slices.Backward(s.runs) {
		if r.Commit == commit && r.Workflow == "" && r.event == "" {
			return r
		}
	}
	return nil
}

func (s *Server) jobsOn(commit string) []Job {
	if r := s.latestRun(commit); r != nil {
		return r.jobs
	}
	return nil
}

// OnDeploy has deploy called for each dispatch, to give the run's result. With
// none set, every deploy succeeds at once.
func (s *Server) OnDeploy(deploy func(Deploy) string) { s.do(func() { s.onDeploy = deploy }) }

// runDeploy calls out without the lock.
func (s *Server) runDeploy() {
	var started []Deploy
	var deploy func(Deploy) string
	s.locked(func() { started, s.started, deploy = s.started, nil, s.onDeploy })
	for _, d := range started {
		result := Success
		if deploy != nil {
			result = deploy(d)
		}
		s.FinishDeploy(d.ID, result)
	}
}

// FinishDeploy gives a deploy that was left Running its result.
func (s *Server) FinishDeploy(id int64, result string) {
	s.do(func() {
		r := s.runByID(id)
		require.NotNil(s.t, r, "there is no run %d", id)
		r.Result = result
	})
}

// Deploys returns the dispatched runs, oldest first.
func (s *Server) Deploys() (deploys []Deploy) {
	s.do(func() {
		for _, r := range s.runs {
			if r.Workflow != "" {
				deploys = append(deploys, r.Deploy)
			}
		}
	})
	return deploys
}

func (s *Server) runByID(id int64) *run {
	if i := slices.IndexFunc(s.runs, func(r *run) bool { return r.ID == id }); i >= 0 {
		return s.runs[i]
	}
	return nil
}
