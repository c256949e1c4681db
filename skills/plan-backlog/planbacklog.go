// Package planbacklog is the built-in skill that ranks the open issues.
package planbacklog

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
)

// Contract is the skill's SKILL.md.
//
//go:embed SKILL.md
var Contract []byte

const (
	// queued leaves room in the queue for other domains' work.
	queued = 10
	// offered has spares for the issues that have been rejected or given up.
	offered       = 30
	bodyBytes     = 8 << 10
	reachPerThumb = 0.05
)

// Judge scores the open issues and reports the best. With auto, maintainers'
// own issues need no approval. Those in keep are reported wherever they rank,
// so that work on them keeps its evidence.
func Judge(issues []forge.Issue, auto bool, keep []int) state.Report {
	var all []state.Finding
	for _, issue := range distinct(issues) {
		all = append(all, finding(issue, auto))
	}
	slices.SortStableFunc(all, engine.ByPriority)
	report := state.Report{Quota: queued}
	var actionable, top float64
	for i, f := range all {
		if i < offered || slices.Contains(keep, f.Issue) {
			report.Findings = append(report.Findings, f)
		} else {
			report.Standing = append(report.Standing, f.Source) // a rejection holds while the issue is open
		}
		if !f.Held {
			actionable, top = actionable+1, max(top, engine.RICE(f))
		}
	}
	report.Summary = fmt.Sprintf("%s, %d scored, %.0f ready to be worked on", plain.Count(len(issues), "open issue"), len(all), actionable)
	report.Fields = contracts.Fields{"actionable_items": contracts.Number(actionable), "top_rice_score": contracts.Number(top)}
	return report
}

// distinct drops the issues that are taken or settled, and of near-identical ones keeps the oldest.
func distinct(issues []forge.Issue) []forge.Issue {
	issues = slices.DeleteFunc(slices.Clone(issues), func(i forge.Issue) bool {
		return i.HasPullRequest || !i.Requested && (i.Assigned || labelled(i, "wontfix", "duplicate", "question"))
	})
	slices.SortFunc(issues, func(a, b forge.Issue) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Number, b.Number))
	})
	var kept []forge.Issue
	var titles engine.Titles
	for _, issue := range issues {
		if titles.Add(issue.Title) || issue.Requested {
			kept = append(kept, issue)
		}
	}
	return kept
}

func labelled(issue forge.Issue, names ...string) bool {
	return slices.ContainsFunc(issue.Labels, func(label string) bool { return slices.Contains(names, strings.ToLower(label)) })
}

// grade is the value that some labels give.
type grade struct {
	value  float64
	labels []string
}

// byLabel returns the value of the first grade that the issue has. Grades are listed highest first.
func byLabel(issue forge.Issue, otherwise float64, grades ...grade) float64 {
	for _, g := range grades {
		if labelled(issue, g.labels...) {
			return g.value
		}
	}
	return otherwise
}

func finding(issue forge.Issue, auto bool) state.Finding {
	length := utf8.RuneCountInString(issue.Body)
	reach := byLabel(issue, 0.5,
		grade{0.8, []string{"user-facing", "ux", "frontend"}}, grade{0.6, []string{"api", "perf"}},
		grade{0.2, []string{"internal", "chore"}})
	f := state.Finding{
		Title:  issue.Title,
		Detail: fmt.Sprintf("Issue %d: %s\n\n%s", issue.Number, issue.Title, plain.Clip(issue.Body, bodyBytes)),
		Reach:  min(reach+reachPerThumb*float64(issue.ThumbsUp), 1),
		Impact: byLabel(issue, 1,
			grade{3, []string{"critical", "p0"}}, grade{2, []string{"bug", "security"}}, grade{0.5, []string{"p2", "low"}}),
		Confidence: 0.5,
		Effort: byLabel(issue, 3,
			grade{8, []string{"epic", "xl"}}, grade{5, []string{"l", "needs-design"}}, grade{1, []string{"easy", "s"}}),
		Origin: state.Origin{
			Source: fmt.Sprintf("issue:%d", issue.Number), Issue: issue.Number, Approved: issue.Requested,
			Held: !issue.Requested && (!auto || !issue.ByMaintainer), Outsider: !issue.ByMaintainer,
		},
	}
	if length > 500 {
		f.Effort = max(f.Effort, 5)
	}
	switch {
	case len(issue.Labels) >= 3 && length > 200:
		f.Confidence = 1
	case len(issue.Labels) > 0 || length > 100:
		f.Confidence = 0.8
	}
	return f
}
