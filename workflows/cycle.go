package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// CycleInput is what a cycle starts from.
type CycleInput struct {
	activities.CycleRef
	State state.State `json:"state"`
	Grant units.Money `json:"grant_usd,omitempty"` // for its model skills
}

// CycleResult is what happened in a cycle, for the Project to apply.
type CycleResult struct {
	Events []state.Event `json:"events"`
}

// Cycle is one pass of the loop. It never waits for a person, and however it
// ends, it gives an account of itself.
func Cycle(ctx workflow.Context, in CycleInput) (CycleResult, error) {
	c := &cycle{CycleInput: in}
	if err := c.run(ctx); err != nil {
		c.decision.Result, c.decision.Reason = activities.CycleResultOf(err), activities.Message(err)
	}
	c.record(state.Event{Ended: &c.decision})
	return CycleResult{Events: c.events}, nil
}

type cycle struct {
	CycleInput
	decision state.Decision
	events   []state.Event
}

func (c *cycle) record(e state.Event) {
	e.Key = fmt.Sprintf("%d.%d", c.Number, len(c.events))
	c.events = append(c.events, e)
}

func (c *cycle) run(ctx workflow.Context) error {
	if _, err := run(ctx, act.CheckHalt, c.CycleRef); err != nil {
		return err
	}
	picture := activities.CycleView{CycleRef: c.CycleRef, State: c.State}
	var err error
	if picture.Observation, err = run(ctx, act.Observe, picture); err != nil {
		return err
	}
	c.decision.Head = picture.Observation.Head
	if picture.Oriented, err = run(ctx, act.Orient, picture); err != nil {
		return err
	}
	c.record(state.Event{Oriented: &picture.Oriented})
	if c.decision.Choice, err = run(ctx, act.Decide, picture); err != nil {
		return err
	}
	if err := c.act(ctx); err != nil {
		return err
	}
	verdict, err := run(ctx, act.Reflect, activities.ReflectInput{CycleRef: c.CycleRef, Runs: c.decision.Runs})
	c.decision.Result, c.decision.Reason, c.decision.Learned = verdict.Result, verdict.Reason, verdict.Learned
	return err
}

// act runs the winner's skill and then its chain, each skill once.
func (c *cycle) act(ctx workflow.Context) error {
	choice := c.decision.Choice
	if choice.Domain == "" {
		return nil
	}
	chain := []activities.ChainLink{{Domain: choice.Domain, Skill: choice.Skill, Action: choice.Action}}
	for i := 0; i < len(chain); i++ {
		acted, err := c.runSkill(ctx, chain[i])
		if err != nil {
			acted.Run = state.Run{Result: activities.CycleResultOf(err), Summary: activities.Message(err)}
			if acted.Run.Result == state.Halted || acted.Run.Result == state.Interrupted {
				return err
			}
		}
		acted.Run.Skill, acted.Run.Domain = chain[i].Skill, chain[i].Domain
		c.decision.Runs = append(c.decision.Runs, acted.Run)
		if acted.Reported != nil {
			c.record(state.Event{Reported: acted.Reported})
		}
		if acted.Request != nil {
			c.record(state.Event{Requested: acted.Request})
		}
		for _, next := range acted.Next {
			if !slices.ContainsFunc(chain, func(l activities.ChainLink) bool { return l.Skill == next.Skill }) {
				chain = append(chain, next)
			}
		}
	}
	return nil
}

// runSkill runs one link. A model skill first has its conversation, and then hands in its report.
func (c *cycle) runSkill(ctx workflow.Context, link activities.ChainLink) (activities.ActResult, error) {
	deed := activities.ActInput{CycleRef: c.CycleRef, ChainLink: link, Head: c.decision.Head}
	for _, action := range c.State.Actions {
		if action.Issue != 0 {
			deed.Issues = append(deed.Issues, action.Issue)
		}
	}
	acted, err := run(ctx, act.Act, deed)
	if err != nil || acted.Conversation == nil {
		return acted, err
	}
	talk := acted.Conversation
	talk.Limit = c.Grant - c.decision.Cost
	progress, err := runConversation(ctx, talk, func() bool { return false })
	c.decision.Cost += conversationCost(ctx, *talk)
	if err != nil {
		return activities.ActResult{}, err
	}
	deed.Conversation, deed.LastCall = talk, progress
	return run(ctx, act.Act, deed)
}

// conversationCost returns all that a conversation has cost, or its limit if that cannot be read.
func conversationCost(ctx workflow.Context, talk activities.Conversation) units.Money {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	spent, err := runLocal(ctx, act.ConversationCost, talk)
	if err != nil {
		return talk.Limit
	}
	return spent
}
