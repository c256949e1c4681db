package githubtest

import (
	"slices"
	"unicode/utf8"
)

const maxText = 65536

// newestFirst lists the items in the state that the query asks for.
func (s *Server) newestFirst(c *call, keep func(*item) bool) []*item {
	state := c.URL.Query().Get("state")
	var found []*item
	for _, it := range slices.Backward(s.items) {
		if (state == "all" || (state == Closed) == (it.State != Open)) && keep(it) {
			found = append(found, it)
		}
	}
	return found
}

func (s *Server) listIssues(c *call) reply {
	label := c.URL.Query().Get("labels")
	found := s.newestFirst(c, func(it *item) bool { return label == "" || slices.Contains(it.Labels, label) })
	return ok(page(s, c, found, s.issueJSON))
}

func (s *Server) event(it *item, by, kind string) object {
	it.updated = s.now()
	e := s.entity(s.nextID(), "", "commit_id commit_url performed_via_github_app", object{
		"event": kind, "actor": s.userJSON(by), "created_at": it.updated,
	})
	it.events = append(it.events, e)
	return e
}

func (s *Server) listEvents(c *call, it *item) reply {
	return ok(page(s, c, it.events, func(e object) object { return e }))
}

func (s *Server) listComments(c *call, it *item) reply {
	return ok(page(s, c, it.Comments, s.commentJSON))
}

func (s *Server) createComment(c *call, it *item) reply {
	body := decode[struct{ Body string }](s, c).Body
	if utf8.RuneCountInString(body) > maxText {
		return invalid("Body is too long (maximum is 65536 characters)")
	}
	return created(s.commentJSON(s.comment(it, c.user, body)))
}

func (s *Server) editComment(c *call) reply {
	for _, it := range s.items {
		if i := slices.IndexFunc(it.Comments, func(m Comment) bool { return m.id == c.number("comment_id") }); i >= 0 {
			it.Comments[i].Body = decode[struct{ Body string }](s, c).Body
			return ok(s.commentJSON(it.Comments[i]))
		}
	}
	return notFound
}

func (s *Server) addLabels(c *call, it *item) reply {
	for _, label := range decode[struct{ Labels []string }](s, c).Labels {
		s.label(it, c.user, label)
	}
	return ok(each(it.Labels, s.labelJSON))
}
