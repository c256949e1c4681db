package githubtest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// landing is a request to merge.
type landing struct {
	SHA     string
	Method  string `json:"merge_method"`
	Title   string `json:"commit_title"`
	Message string `json:"commit_message"`

	by string
}

// trial is the merge of one head into one base. Its tree is empty on a conflict.
type trial struct {
	base, head, tree string
	behind           bool
}

func (s *Server) tryMerge(pr *item) trial {
	if base := s.heads[pr.Base]; pr.trial.base != base || pr.trial.head != pr.Head {
		pr.trial = trial{base: base, head: pr.Head, behind: !s.isAncestor(base, pr.Head)}
		if tree, clean := s.git("merge-tree", "--write-tree", base, pr.Head); clean {
			pr.trial.tree = tree
		}
	}
	return pr.trial
}

// mergeState gives mergeable_state, and the rule that is in the way.
func (s *Server) mergeState(pr *item) (state, rule string) {
	if pr.State != Open {
		return "unknown", ""
	}
	jobs := slices.Concat(s.jobsOn(pr.Head), s.statuses[pr.Head])
	unmet := slices.IndexFunc(s.settings.RequiredChecks, func(name string) bool {
		return !slices.ContainsFunc(jobs, func(j Job) bool { return j.Name == name && j.passed() })
	})
	switch t := s.tryMerge(pr); {
	case t.tree == "":
		return "dirty", ""
	case t.behind && s.settings.UpToDate:
		return "behind", "Head branch is out of date."
	case unmet >= 0:
		return "blocked", fmt.Sprintf("Required status check %q is expected.", s.settings.RequiredChecks[unmet])
	case s.settings.RequiredReview && !s.approved(pr):
		return "blocked", "At least 1 approving review is required by reviewers with write access."
	case s.settings.RequiredTeam && !s.approved(pr):
		return "blocked", "Waiting on a review from a required team."
	case s.settings.Locked:
		return "blocked", "Cannot change this locked branch."
	case slices.ContainsFunc(jobs, func(j Job) bool { return !j.passed() }):
		return "unstable", ""
	}
	return "clean", ""
}

func (s *Server) ready(pr *item) bool {
	state, _ := s.mergeState(pr)
	return !pr.Draft && (state == "clean" || state == "unstable")
}

func (s *Server) approved(pr *item) bool {
	last := map[string]review{}
	for _, r := range pr.reviews {
		if r.verdict != Remark && s.mayWrite(r.Author) && r.Author != pr.Author {
			last[r.Author] = r
		}
	}
	verdicts := slices.Collect(maps.Values(last))
	return slices.ContainsFunc(verdicts, func(r review) bool { return r.verdict == Approve && r.commit == pr.Head }) &&
		!slices.ContainsFunc(verdicts, func(r review) bool { return r.verdict == RequestChanges })
}

func (s *Server) allows(method string) bool {
	return len(s.settings.MergeMethods) == 0 || slices.Contains(s.settings.MergeMethods, method)
}

// mergePull lets an admin pass the rules, as GitHub does unless told otherwise.
func (s *Server) mergePull(c *call, pr *item) reply {
	want := decode[landing](s, c)
	want.by, want.Method = c.user, cmp.Or(want.Method, "merge")
	state, rule := s.mergeState(pr)
	if s.settings.MergeQueue {
		rule = "Changes must be made through the merge queue."
	}
	switch {
	case want.SHA == "":
		s.t.Errorf("pull request %d is merged without naming its head", pr.Number)
	case pr.State != Open, state == "dirty":
		return failure(http.StatusMethodNotAllowed, "Pull Request is not mergeable")
	case want.SHA != s.heads[pr.Branch]:
		return failure(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case pr.Draft:
		return failure(http.StatusMethodNotAllowed, "Pull Request is still a draft")
	case !s.allows(want.Method):
		return failure(http.StatusMethodNotAllowed, "This merge method is not allowed on this repository.")
	case rule != "" && s.users[c.user] != Admin:
		return failure(http.StatusMethodNotAllowed, rule)
	}
	s.land(pr, want)
	return ok(object{"merged": true, "sha": pr.MergeCommit, "message": "Pull Request successfully merged"})
}

var closes = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)`)

// land makes one commit, with a second parent for "merge"; "rebase" makes one for each of the branch's.
func (s *Server) land(pr *item, how landing) {
	t := s.tryMerge(pr)
	message := cmp.Or(how.Title, fmt.Sprintf("%s (#%d)", pr.Title, pr.Number)) + "\n\n" + how.Message
	args := []string{"commit-tree", t.tree, "-m", strings.TrimSpace(message), "-p", t.base}
	if how.Method == "merge" {
		args = append(args, "-p", t.head)
	}
	pr.MergeCommit, pr.MergeMethod, pr.MergedBy = s.mustGit(args...), how.Method, how.by
	if how.Method == "rebase" {
		pr.MergeCommit = s.replay(t)
	}
	s.mustGit("update-ref", "refs/heads/"+pr.Base, pr.MergeCommit)
	s.close(pr, how.by)
	pr.State = Merged
	for _, m := range closes.FindAllStringSubmatch(pr.Body+"\n"+message, -1) {
		number, _ := strconv.Atoi(m[1])
		if issue := s.item(number); issue != nil && issue.State == Open {
			s.close(issue, how.by)
		}
	}
	s.noticePushes()
}

func (s *Server) replay(t trial) (tip string) {
	tip = t.base
	for commit := range strings.FieldsSeq(s.mustGit("rev-list", "--reverse", "--no-merges", t.base+".."+t.head)) {
		tree := s.mustGit("merge-tree", "--write-tree", t.base, commit)
		tip = s.mustGit("commit-tree", tree, "-m", s.mustGit("log", "-1", "--format=%B", commit), "-p", tip)
	}
	return tip
}

func (s *Server) autoMerge() {
	for _, pr := range s.items {
		switch {
		case !pr.AutoMerge || !s.ready(pr):
		case s.settings.MergeQueue:
			pr.AutoMerge = false
			s.setQueued(pr, pr.pending.by, true)
		default:
			s.land(pr, pr.pending)
		}
	}
}

func (s *Server) setQueued(pr *item, by string, queued bool) {
	switch {
	case queued && !pr.Queued:
		s.event(pr, by, "added_to_merge_queue")
	case !queued && pr.Queued:
		s.event(pr, by, "removed_from_merge_queue")
	}
	pr.Queued = queued
}

// RunQueue merges what the merge queue holds, and drops what conflicts.
func (s *Server) RunQueue() {
	s.do(func() {
		for _, pr := range s.items {
			if pr.Queued && s.ready(pr) {
				s.land(pr, landing{by: pr.pending.by, Method: "squash"})
			}
			s.setQueued(pr, Maintainer, false)
		}
	})
}
