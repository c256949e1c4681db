package githubtest

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

// States of an issue or a pull request.
const (
	Open   = "open"
	Closed = "closed"
	Merged = "merged"
)

// Verdicts of a review.
const (
	Approve        = "APPROVED"
	RequestChanges = "CHANGES_REQUESTED"
	Remark         = "COMMENTED"
)

// Issue is an issue to open. Its labels are put on by its author, as a template does.
type Issue struct {
	Author, Title, Body string
	Labels              []string
	ThumbsUp            int
	Assignee            string
}

// Pull is a pull request as it stands.
type Pull struct {
	Number              int
	Author, Title, Body string
	Branch, Base, Head  string
	State               string
	Draft               bool
	Labels              []string
	Reviewers           []string // asked, and yet to answer
	Comments            []Comment
	AutoMerge, Queued   bool
	MergeMethod         string
	MergeCommit         string
	MergedBy            string
}

// Comment is a comment in a conversation or, with a Path, on a line.
type Comment struct {
	Author, Body string
	Path         string
	Line         int

	id, review int64
	at         time.Time
}

// item is an issue or, with a Branch, a pull request.
type item struct {
	Pull
	thumbsUp                         int
	assignee, editor                 string
	created, updated, edited, closed time.Time
	events                           []object

	fork    bool
	reviews []review
	lines   []Comment
	pending landing // what auto-merge or the queue will do
	trial   trial
}

type review struct {
	Comment
	verdict, commit string
}

func (s *Server) add(p Pull) *item {
	p.Number, p.State = len(s.items)+1, Open
	it := &item{Pull: p, created: s.now()}
	it.updated = it.created
	s.items = append(s.items, it)
	return it
}

// item returns nil if no issue or pull request has that number.
func (s *Server) item(number int) *item {
	if number < 1 || number > len(s.items) {
		return nil
	}
	return s.items[number-1]
}

func (s *Server) on(number int, f func(*item)) {
	s.t.Helper()
	s.do(func() {
		it := s.item(number)
		require.NotNil(s.t, it, "there is no issue or pull request %d", number)
		f(it)
	})
}

// OpenIssue opens an issue and returns its number.
func (s *Server) OpenIssue(i Issue) (number int) {
	s.do(func() {
		it := s.add(Pull{Author: i.Author, Title: i.Title, Body: i.Body})
		it.thumbsUp, it.assignee, number = i.ThumbsUp, i.Assignee, it.Number
		for _, label := range i.Labels {
			s.label(it, i.Author, label)
		}
	})
	return number
}

// OpenPull opens a person's pull request and returns its number. If the
// repository has no such branch, it comes from a fork.
func (s *Server) OpenPull(author, branch, title, body string) (number int) {
	s.do(func() {
		it := s.add(Pull{Author: author, Title: title, Body: body, Branch: branch, Base: s.DefaultBranch, Head: s.heads[branch]})
		if it.fork = it.Head == ""; it.fork {
			it.Head = s.heads[s.DefaultBranch]
		}
		number = it.Number
	})
	return number
}

// Label puts a label on an issue, taking it off first if it is there.
func (s *Server) Label(number int, by, label string) {
	s.on(number, func(it *item) { s.label(it, by, label) })
}

func (s *Server) label(it *item, by, label string) {
	it.Labels = append(slices.DeleteFunc(it.Labels, func(l string) bool { return l == label }), label)
	s.event(it, by, "labeled")["label"] = object{"name": label, "color": "ededed"}
}

// Edit changes the body of an issue.
func (s *Server) Edit(number int, by, body string) {
	s.on(number, func(it *item) {
		it.Body, it.editor, it.edited = body, by, s.now()
		it.updated = it.edited
	})
}

// Rename changes the title of an issue.
func (s *Server) Rename(number int, by, title string) {
	s.on(number, func(it *item) {
		s.event(it, by, "renamed")["rename"] = object{"from": it.Title, "to": title}
		it.Title = title
	})
}

// Comment adds to the conversation of an issue or a pull request.
func (s *Server) Comment(number int, by, body string) {
	s.on(number, func(it *item) { s.comment(it, by, body) })
}

func (s *Server) comment(it *item, by, body string) Comment {
	c := Comment{Author: by, Body: body, id: s.nextID(), at: s.now()}
	it.Comments, it.updated = append(it.Comments, c), c.at
	return c
}

// Review reviews the current head of a pull request, with any comments on lines.
func (s *Server) Review(number int, by, verdict, body string, lines ...Comment) {
	s.on(number, func(pr *item) {
		r := review{Comment{Author: by, Body: body, id: s.nextID(), at: s.now()}, verdict, pr.Head}
		pr.reviews = append(pr.reviews, r)
		pr.Reviewers = slices.DeleteFunc(pr.Reviewers, func(login string) bool { return login == by })
		for _, line := range lines {
			line.Author, line.id, line.review, line.at = by, s.nextID(), r.id, s.now()
			pr.lines = append(pr.lines, line)
		}
	})
}

// Close closes an issue, or a pull request unmerged.
func (s *Server) Close(number int, by string) { s.on(number, func(it *item) { s.close(it, by) }) }

func (s *Server) close(it *item, by string) {
	s.setQueued(it, by, false)
	s.event(it, by, "closed")
	it.State, it.closed, it.AutoMerge = Closed, it.updated, false
}

// Merge squashes a pull request, whatever the rules, and returns the commit.
func (s *Server) Merge(number int, by string) (commit string) {
	s.t.Helper()
	s.on(number, func(pr *item) {
		require.NotEmpty(s.t, s.tryMerge(pr).tree, "pull request %d conflicts", number)
		s.land(pr, landing{by: by, Method: "squash"})
		commit = pr.MergeCommit
	})
	return commit
}

// Retarget aims a pull request at another branch.
func (s *Server) Retarget(number int, base string) { s.on(number, func(pr *item) { pr.Base = base }) }

// Pull returns one pull request, or what an issue has of one.
func (s *Server) Pull(number int) (p Pull) {
	s.t.Helper()
	s.on(number, func(it *item) { p = it.snapshot() })
	return p
}

// Pulls returns all pull requests, oldest first.
func (s *Server) Pulls() (pulls []Pull) {
	s.do(func() {
		for _, it := range s.items {
			if it.Branch != "" {
				pulls = append(pulls, it.snapshot())
			}
		}
	})
	return pulls
}

func (it *item) snapshot() Pull {
	p := it.Pull
	p.Labels, p.Reviewers, p.Comments = slices.Clone(p.Labels), slices.Clone(p.Reviewers), slices.Clone(p.Comments)
	return p
}
