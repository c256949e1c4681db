package githubtest

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

func (s *Server) listPulls(c *call) reply {
	head := c.URL.Query().Get("head")
	found := s.newestFirst(c, func(pr *item) bool {
		return pr.Branch != "" && (head == "" || s.settings.IgnoreHeadFilter || !pr.fork && head == owner+":"+pr.Branch)
	})
	return ok(page(s, c, found, s.listedPullJSON))
}

func (s *Server) getPull(_ *call, pr *item) reply { return ok(s.pullJSON(pr)) }

func (s *Server) listReviews(c *call, pr *item) reply {
	return ok(page(s, c, pr.reviews, s.reviewJSON))
}

func (s *Server) listLineComments(c *call, pr *item) reply {
	return ok(page(s, c, pr.lines, s.lineCommentJSON))
}

func (s *Server) createPull(c *call) reply {
	want := decode[struct {
		Title, Body, Head, Base string
		Draft                   bool
	}](s, c)
	head, base := s.heads[want.Head], s.heads[want.Base]
	switch {
	case head == "", base == "":
		return invalid("no such branch")
	case utf8.RuneCountInString(want.Body) > maxText:
		return invalid("Body is too long (maximum is 65536 characters)")
	case want.Draft && s.settings.NoDrafts:
		return invalid("Draft pull requests are not supported in this repository.")
	case slices.ContainsFunc(s.items, func(pr *item) bool { return pr.Branch == want.Head && !pr.fork && pr.State == Open }):
		return invalid("A pull request already exists for " + owner + ":" + want.Head + ".")
	case s.isAncestor(head, base):
		return invalid("No commits between " + want.Base + " and " + want.Head)
	}
	return created(s.pullJSON(s.add(Pull{
		Author: c.user, Title: want.Title, Body: want.Body, Branch: want.Head, Base: want.Base, Head: head, Draft: want.Draft,
	})))
}

func (s *Server) editPull(c *call, pr *item) reply {
	want := decode[struct {
		Title, State string
		Body         *string
	}](s, c)
	pr.Title, pr.Body = cmp.Or(want.Title, pr.Title), *cmp.Or(want.Body, &pr.Body)
	if want.State == Closed && pr.State == Open {
		s.close(pr, c.user)
	}
	return ok(s.pullJSON(pr))
}

func (s *Server) requestReviewers(c *call, pr *item) reply {
	want := decode[struct {
		Reviewers []string
		Teams     []string `json:"team_reviewers"`
	}](s, c)
	if slices.ContainsFunc(want.Reviewers, func(login string) bool { return login == pr.Author || s.users[login] == "" }) {
		return unprocessable("Reviews may only be requested from collaborators other than the author.")
	}
	pr.Reviewers = append(pr.Reviewers, want.Reviewers...)
	for _, team := range want.Teams {
		pr.Reviewers = append(pr.Reviewers, owner+"/"+team)
	}
	return created(s.listedPullJSON(pr))
}
