package githubtest

import (
	"net/http"
	"slices"
)

// Op is a kind of request. A REST read's is "GET " and its path as GitHub's
// documentation writes it, from after the repository: "GET /pulls/{pull_number}".
type Op string

// The kinds of write.
const (
	Push             Op = "push"
	CreatePull       Op = "create pull"
	EditPull         Op = "edit pull" // closing too
	AddLabel         Op = "add label"
	RequestReviewers Op = "request reviewers"
	CreateComment    Op = "create comment"
	EditComment      Op = "edit comment"
	MarkReady        Op = "mark ready"
	MergePull        Op = "merge"
	EnableAutoMerge  Op = "enable auto-merge"
	DisableAutoMerge Op = "disable auto-merge"
	Enqueue          Op = "enqueue"
	Dequeue          Op = "dequeue"
	UpdateRef        Op = "update ref"
	DeleteRef        Op = "delete ref"
	Dispatch         Op = "dispatch"
)

// Other kinds of request.
const (
	Any       Op = "" // in a fault: the next request to the API
	Fetch     Op = "fetch"
	MintToken Op = "mint token"
	Query     Op = "graphql query"
)

// Request is an entry in the server's log.
type Request struct {
	Op     Op
	URL    string
	Body   string // empty for git
	Write  bool
	Status int
}

// Fault is an answer given in place of doing what was asked.
type Fault struct {
	Status  int
	Message string
	Header  map[string]string
}

type injected struct {
	op    Op
	fault *Fault // nil loses the reply
}

// FailOnce answers the next request of a kind with a fault. Calls queue up.
func (s *Server) FailOnce(op Op, f Fault) {
	s.locked(func() { s.faults = append(s.faults, injected{op, &f}) })
}

// LoseReply drops the connection once the next request of a kind has succeeded.
func (s *Server) LoseReply(op Op) {
	s.locked(func() { s.faults = append(s.faults, injected{op: op}) })
}

// AfterWrite has f called when a write has taken effect, before its reply is sent.
func (s *Server) AfterWrite(f func(Request)) { s.locked(func() { s.afterWrite = f }) }

// take uses up the first fault, or else the first lost reply, that waits for a request.
func (s *Server) take(op Op, lost bool) (fault *Fault, found bool) {
	s.locked(func() {
		i := slices.IndexFunc(s.faults, func(f injected) bool {
			return (f.fault == nil) == lost && (f.op == op || f.op == Any && op != Fetch && op != Push)
		})
		if found = i >= 0; found {
			fault = s.faults[i].fault
			s.faults = slices.Delete(s.faults, i, i+1)
		}
	})
	return fault, found
}

// Requests returns the log, oldest first.
func (s *Server) Requests() (log []Request) {
	s.locked(func() { log = slices.Clone(s.log) })
	return log
}

// ClearLog forgets the requests so far.
func (s *Server) ClearLog() { s.locked(func() { s.log = nil }) }

// Writes returns the kind of each write that was attempted, in order.
func (s *Server) Writes() []Op {
	var ops []Op
	for _, r := range s.Requests() {
		if r.Write {
			ops = append(ops, r.Op)
		}
	}
	return ops
}

// Count returns how many requests of a kind succeeded, their reply lost or not.
func (s *Server) Count(op Op) int {
	return len(slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Op != op || r.Status >= http.StatusBadRequest }))
}

// PaidReads returns the API reads that cost quota: all but those answered 304.
func (s *Server) PaidReads() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool {
		return r.Write || r.Op == Fetch || r.Op == MintToken || r.Status == http.StatusNotModified
	})
}
