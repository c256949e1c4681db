package github_test

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/testenv"
)

var kindsOfWrite = []hub.Op{hub.Push, hub.CreatePull, hub.CreateComment, hub.MergePull, hub.Dispatch}

// everyWrite is a change that makes one write of each kind: its CI ends only once it has commented.
func everyWrite(t *testing.T, after func(hub.Op)) *scene {
	s := newScene(t, e2etest.Sound, writes("hello.txt", "hello")...)
	s.deploys()
	s.hub.OnPush(func(hub.Commit) []hub.Job { return job("test", hub.Running) })
	s.hub.AfterWrite(func(r hub.Request) {
		if r.Op == hub.CreateComment {
			s.hub.SetJobs(s.hub.Pulls()[0].Head, job("test", hub.Success)...)
		}
		after(r.Op)
	})
	s.Ooda("task", "Add a greeting")
	return s
}

func (s *scene) wroteEachOnce() {
	c := s.ends(state.Merged)
	for _, op := range kindsOfWrite {
		assert.Equal(s.t, 1, s.hub.Count(op), op)
	}
	assert.True(s.t, c.AutoMerge, "the merge is known as our own")
	assert.Empty(s.t, c.Reason)
	assert.Equal(s.t, []string{"main"}, s.hub.Branches())
	assert.Len(s.t, s.model.Requests(), 2)
	assert.Equal(s.t, "0.80", s.confidence(state.Implementation))
}

func TestALostReplyLeavesOneOfEachWrite(t *testing.T) {
	s := everyWrite(t, func(hub.Op) {})
	for _, op := range kindsOfWrite {
		s.hub.LoseReply(op)
	}
	s.serve()
	s.wroteEachOnce()
}

func TestABranchThatTheMergeCouldNotRemoveIsRemovedAfterIt(t *testing.T) {
	testenv.NeedLong(t)
	s := everyWrite(t, func(hub.Op) {})
	s.hub.FailOnce(hub.DeleteRef, hub.Fault{Status: http.StatusBadGateway})
	s.serve()
	s.wroteEachOnce()
}

func TestACrashLeavesOneOfEachWrite(t *testing.T) {
	testenv.NeedLong(t)
	var struck sync.Map
	victims := make(chan *e2etest.Process, 1)
	s := everyWrite(t, func(op hub.Op) {
		if _, again := struck.LoadOrStore(op, true); !again && slices.Contains(kindsOfWrite, op) {
			(<-victims).Kill()
		}
	})
	s.Set("safety.min_cycle_interval_minutes", "600", "forge.poll_seconds", "0.5")
	for range kindsOfWrite {
		up := s.Start("up")
		victims <- up
		assert.Equal(t, -1, up.Wait().Code, "killed")
	}
	s.Up()
	s.wroteEachOnce()
}
