package githubtest

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
)

type variables struct{ ID, Head, Method, Title, Message string }

// graphRoute knows each operation by the one field that only it has.
func graphRoute(c *call) route {
	operations := []struct {
		field  string
		op     Op
		handle func(*Server, *call) reply
	}{
		{"markPullRequestReadyForReview", MarkReady, onNode((*Server).markReady)},
		{"enablePullRequestAutoMerge", EnableAutoMerge, onNode((*Server).enableAutoMerge)},
		{"disablePullRequestAutoMerge", DisableAutoMerge, onNode((*Server).disableAutoMerge)},
		{"enqueuePullRequest", Enqueue, onNode((*Server).enqueue)},
		{"dequeuePullRequest", Dequeue, onNode((*Server).dequeue)},
		{"lastEditedAt", Query, onNode((*Server).lastEdit)},
		{"refUpdateRule", Query, (*Server).refUpdateRule},
	}
	query, _, _ := bytes.Cut(c.body, []byte(`"variables":`))
	for _, o := range operations {
		if bytes.Contains(query, []byte(o.field)) {
			return route{op: o.op, write: o.op != Query, handle: o.handle}
		}
	}
	return route{}
}

// asGraphQL puts a failure inside a 200.
func asGraphQL(r reply) reply {
	if r.status == http.StatusOK {
		return ok(object{"data": r.body})
	}
	kinds := map[int]string{http.StatusForbidden: "FORBIDDEN", http.StatusNotFound: "NOT_FOUND", http.StatusUnprocessableEntity: "UNPROCESSABLE"}
	body, _ := r.body.(object)
	return ok(object{"data": nil, "errors": []object{{"type": kinds[r.status], "message": body["message"]}}})
}

func onNode(handle func(*Server, *item, landing) reply) func(*Server, *call) reply {
	return func(s *Server, c *call) reply {
		v := decode[struct{ Variables variables }](s, c).Variables
		number, _ := strconv.Atoi(strings.TrimPrefix(v.ID, nodePrefix))
		it := s.item(number)
		if it == nil {
			return notFound
		}
		return handle(s, it, landing{SHA: v.Head, Method: strings.ToLower(v.Method), Title: v.Title, Message: v.Message, by: c.user})
	}
}

func (s *Server) markReady(pr *item, how landing) reply {
	pr.Draft = false
	s.event(pr, how.by, "ready_for_review")
	return ok(object{})
}

func (s *Server) enableAutoMerge(pr *item, how landing) reply {
	switch {
	case s.settings.NoAutoMerge && !s.settings.MergeQueue:
		return unprocessable("Auto merge is not allowed for this repository")
	case pr.State != Open, pr.Draft:
		return unprocessable("Pull request is closed or a draft")
	case how.SHA != s.heads[pr.Branch]:
		return unprocessable("Head branch was modified")
	case !s.allows(how.Method):
		return unprocessable("Merge method is not allowed on this repository")
	case s.ready(pr) && !s.settings.MergeQueue:
		return unprocessable("Pull request is in clean status")
	}
	pr.AutoMerge, pr.pending = true, how
	return ok(object{})
}

func (s *Server) disableAutoMerge(pr *item, _ landing) reply {
	if !pr.AutoMerge {
		return unprocessable("Can't disable auto-merge for this pull request.")
	}
	pr.AutoMerge = false
	return ok(object{})
}

func (s *Server) enqueue(pr *item, how landing) reply {
	switch {
	case how.SHA != s.heads[pr.Branch]:
		return unprocessable("Head branch was modified")
	case !s.settings.MergeQueue, pr.Queued, !s.ready(pr):
		return unprocessable("Pull request is not mergeable")
	}
	pr.pending = how
	s.setQueued(pr, how.by, true)
	return ok(object{})
}

func (s *Server) dequeue(pr *item, how landing) reply {
	if !pr.Queued {
		return unprocessable("Pull request is not in the queue")
	}
	s.setQueued(pr, how.by, false)
	return ok(object{})
}

func (s *Server) lastEdit(it *item, _ landing) reply {
	node := object{"lastEditedAt": nil, "editor": nil}
	if it.editor != "" {
		node = object{"lastEditedAt": it.edited, "editor": object{"login": it.editor, "type": s.userJSON(it.editor)["type"]}}
	}
	return ok(object{"node": node})
}

func (s *Server) refUpdateRule(*call) reply {
	rule := object{"requiredApprovingReviewCount": s.approvalsNeeded(), "requiresCodeOwnerReviews": false, "requiresLinearHistory": false, "requiresSignatures": s.settings.SignedCommits}
	return ok(object{"node": object{"ref": object{"refUpdateRule": rule}}})
}
