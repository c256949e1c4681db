package console

import (
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

const (
	// recentTime is how far back the figures look.
	recentTime   = 30 * 24 * time.Hour
	recentEvents = 8
)

type projectView struct {
	frame
	Status       state.Status
	Level, Doing string
	Needs        []needRow
	UnderWay     []state.ChangeStatus
	Queue        []queueRow
	Events       []event
	Digest       digest.Digest
	LastCycle    *state.Decision
}

type needRow struct {
	state.Need
	Asks *state.TrackedChange // set if it is a change's question
}

type queueRow struct {
	state.Action
	Obstacle string
}

// projectPage says whether the default branch is green, what needs a person, and what has happened.
func projectPage(v *request) (string, any, error) {
	now := time.Now()
	entries, err := v.project.Home.Since(now.Add(-recentTime), journalKinds...)
	view := projectView{
		frame: v.titled("project", "Overview"), Status: v.status, Level: operator.LevelName(v.status.Level), Doing: doing(v.status, now),
		Queue: queueOf(v.state), Events: events(entries, v.state, recentEvents), Digest: digest.Of(entries, v.status.Main, v.status.Incident, now.Add(-recentTime), now),
	}
	if n := len(v.state.Log); n > 0 {
		view.LastCycle = &v.state.Log[n-1]
	}
	for _, need := range engine.Needs(v.state, now) {
		if c := v.state.Change(need.Change); c != nil && c.Asking() {
			view.Needs = append(view.Needs, needRow{need, c})
		} else if need.Key != "halt" { // which the frame tells of
			view.Needs = append(view.Needs, needRow{Need: need})
		}
	}
	for _, c := range v.status.Changes {
		if c.Open && c.Status != state.AwaitingApproval {
			view.UnderWay = append(view.UnderWay, c)
		}
	}
	return "project", view, err
}

// SpentShare is how much of the daily limit is used. It is drawn only where there is one.
func (view projectView) SpentShare() string {
	return percent(100 * view.Status.SpentToday.Float() / view.Status.DailyLimit.Float())
}

func queueOf(s *state.State) (queue []queueRow) {
	for _, action := range s.Actions {
		if action.Status == state.Pending {
			queue = append(queue, queueRow{action, engine.WhyBlocked(s, action)})
		}
	}
	return queue
}

func doing(s state.Status, now time.Time) string {
	switch wait := s.NextCycleAt.Sub(now); {
	case s.Halted:
		return "halted"
	case s.Problem != "":
		return "paused"
	case s.CycleRunning:
		return fmt.Sprintf("cycle %d is running", s.CycleCount+1)
	case wait > time.Minute:
		return "the next cycle is in " + roughly(wait)
	}
	return "the next cycle is due"
}
