package gitea_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
	tea "github.com/ooda/ooda/internal/forge/gitea/giteatest"
)

// A change with two rounds makes these writes, and edits its comment as often as its news changes.
var writesOfAChange = map[tea.Write]int{
	tea.Push: 2, tea.CreatePull: 1, tea.RequestReview: 1, tea.CreateComment: 1, tea.EditPull: 1, tea.Merge: 1, tea.DeleteBranch: 1,
}

// strikeEachWrite takes a change to its merge, and has strike called after the first write of each kind, which then gets no reply.
// It calls tend while it waits.
func (s *scene) strikeEachWrite(strike, tend func()) {
	var struck sync.Map
	s.repo.AfterWrite(func(w tea.Write) bool {
		_, again := struck.LoadOrStore(w, true)
		if !again {
			strike()
		}
		return again
	})
	until := func(what string, holds func() bool) {
		s.t.Helper()
		e2etest.Eventually(s.t, what, func() bool { tend(); return holds() })
	}
	written := func(kind tea.Write) {
		s.t.Helper()
		until("it does this: "+string(kind), func() bool { return s.count(kind) > 0 })
	}
	s.Ooda("task", "Add a greeting")
	s.pollBriskly()
	for _, kind := range []tea.Write{tea.Push, tea.CreatePull, tea.RequestReview, tea.CreateComment} {
		written(kind)
	}
	first := s.repo.Pulls()[0]
	s.repo.Comment(int(first.Index), tea.Maintainer, "Use a capital.")
	written(tea.EditPull)
	second := s.repo.Pull(int(first.Index)).Head.Sha
	until("the second head is recorded", func() bool { return s.change().Pushed.Head == second })
	s.pass(s.change())
	written(tea.EditComment)
	s.approve(s.change(), tea.Maintainer)
	written(tea.Merge)
	written(tea.DeleteBranch)
	until("the change ends", func() bool { c := s.change(); return !c.Open() })

	c := s.requireMerged()
	for kind, times := range writesOfAChange {
		assert.Equal(s.t, times, s.count(kind), kind)
	}
	assert.Equal(s.t, "Hello", s.repo.Bare.Git("show", "main:hello.txt"))
	assert.Equal(s.t, "2", s.repo.Bare.Git("rev-list", "--count", "main"))
	assert.Equal(s.t, "2", s.repo.Bare.Git("rev-list", "--count", "main.."+second))
	assert.Len(s.t, s.repo.Comments(c.Number, tea.Bot), 1)
	assert.Len(s.t, s.model.Requests(), 4)
}

func testLostReplies(t *testing.T, server *tea.Server) {
	s := newScene(t, server, "hello", "Hello")
	s.strikeEachWrite(func() {}, sync.OnceFunc(func() { s.Up() }))
}

func testKills(t *testing.T, server *tea.Server) {
	s := newScene(t, server, "hello", "Hello")
	var up *e2etest.Process
	victims, starts := make(chan *e2etest.Process, 1), 0
	s.strikeEachWrite(func() { (<-victims).Kill() }, func() {
		if up != nil {
			select {
			case <-up.Ended():
				require.Equal(t, -1, up.Wait().Code, up.Output())
			default:
				return
			}
		}
		up = s.Start("up")
		starts++
		victims <- up
	})
	assert.Equal(t, len(writesOfAChange)+2, starts, "one more than the kinds of write, an edit of the comment among them")
}
