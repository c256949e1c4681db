package github_test

import (
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/forgetest"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

// people lets the suite of every forge steer the stand-in.
func people(s *hub.Server) *forgetest.People {
	results := map[forge.Verdict]string{forge.Pending: hub.Running, forge.Green: hub.Success, forge.Red: hub.Failure}
	verdicts := map[bool]string{true: hub.Approve, false: hub.RequestChanges}
	return &forgetest.People{
		Maintainer: hub.Maintainer, Outsider: hub.Outsider, Comment: s.Comment, Label: s.Label, Rename: s.Rename,
		Review:    func(number int, by string, approve bool, body string) { s.Review(number, by, verdicts[approve], body) },
		OpenIssue: func(by, title string) int { return s.OpenIssue(hub.Issue{Author: by, Title: title}) },
		Report: func(commit string, result forge.Verdict, output string) {
			s.SetJobs(commit, hub.Job{Name: "test", Result: results[result], Log: output})
		},
	}
}
