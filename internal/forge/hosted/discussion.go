package hosted

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/forge"
)

const (
	maxFeedback = 16 << 10
	maxReason   = 1000
)

// Comment is a comment in a pull request's conversation, on a line, or at the head of a review.
type Comment struct {
	ID     int64
	At     time.Time
	Author string // "" for a bot
	Body   string

	// Of a comment on a line.
	Review int64
	Path   string
	Line   int
}

// ReviewState is what a review says.
type ReviewState int

// The states of a review.
const (
	Commented ReviewState = iota
	Approved
	ChangesRequested
	Dismissed
	Unsent
)

// Review is a review of one commit.
type Review struct {
	Comment
	State  ReviewState
	Commit string
}

// Discussion is all that anyone has said on a pull request, oldest first.
type Discussion struct {
	Comments, OnLines []Comment
	Reviews           []Review
	Cut               bool // there are more reviews than these
}

// Fill adds what the people who may write have said to a status whose State and Head are set.
func (d Discussion) Fill(s *forge.ProposalStatus, mayWrite MayWrite) error {
	for _, f := range d.remarks() {
		if strings.TrimSpace(f.Body) == "" || IsStatus(f.Body) {
			continue
		}
		may, err := mayWrite(f.Author)
		if err != nil {
			return err
		}
		if may {
			f.Body = plain.Clip(f.Body, maxFeedback)
			s.Feedback = append(s.Feedback, f)
		}
	}
	slices.SortStableFunc(s.Feedback, func(a, b forge.Feedback) int { return a.At.Compare(b.At) })
	if s.State == forge.Open {
		return d.fillVerdict(s, mayWrite)
	}
	if len(s.Feedback) > 0 {
		s.Reason = plain.Line(s.Feedback[len(s.Feedback)-1].Body, maxReason)
	}
	return nil
}

// remarks gathers the three kinds of comment. What comes with an approval asks
// for nothing, and a commit in answer would void the approval.
func (d Discussion) remarks() []forge.Feedback {
	var all []forge.Feedback
	for _, c := range d.Comments {
		all = append(all, c.feedback("comment"))
	}
	silent := map[int64]bool{}
	for _, r := range d.Reviews {
		if silent[r.ID] = r.State != Commented && r.State != ChangesRequested; !silent[r.ID] {
			all = append(all, r.feedback("review"))
		}
	}
	for _, c := range d.OnLines {
		if !silent[c.Review] {
			all = append(all, c.feedback("line"))
		}
	}
	return all
}

func (c Comment) feedback(kind string) forge.Feedback {
	return forge.Feedback{ID: fmt.Sprintf("%s-%d", kind, c.ID), At: c.At, Author: c.Author, Body: c.Body, Path: c.Path, Line: c.Line}
}

// fillVerdict goes by each maintainer's last verdict; a mere comment changes none.
func (d Discussion) fillVerdict(s *forge.ProposalStatus, mayWrite MayWrite) error {
	last := map[string]Review{}
	for _, r := range d.Reviews {
		if r.State != Commented && r.State != Unsent {
			last[r.Author] = r
		}
	}
	var approval Review
	for _, login := range slices.Sorted(maps.Keys(last)) {
		r := last[login]
		may, err := mayWrite(login)
		switch {
		case err != nil:
			return err
		case may && r.State == ChangesRequested:
			s.ChangesRequestedBy = login
			return nil
		case may && r.State == Approved && r.Commit == s.Head && r.ID > approval.ID:
			approval = r
		}
	}
	if approval.ID != 0 && !d.Cut { // an objection may be among the unread
		s.Approved, s.By, s.Review = true, approval.Author, approval.feedback("review").ID
	}
	return nil
}
