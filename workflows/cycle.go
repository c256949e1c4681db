package workflows

import (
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

func (c *cycle) record(e state.Event) { c.events = append(c.events, e) }

func (c *cycle) run(ctx workflow.Context) error {
	if _, err := run(ctx, act.CheckHalt, c.CycleRef); err != nil {
		return err
	}
	view := activities.CycleView{CycleRef: c.CycleRef, State: c.State}
	var err error
	if view.Observation, err = run(ctx, act.Observe, view); err != nil {
		return err
	}
	c.decision.Head = view.Observation.Head
	if view.Oriented, err = runLocal(ctx, act.Orient, view); err != nil {
		return err
	}
	c.record(state.Event{Oriented: &view.Oriented})
	if c.decision.Choice, err = runLocal(ctx, act.Decide, view); err != nil {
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
		result, err := c.runSkill(ctx, chain[i])
		if err != nil {
			kind, _ := activities.KindOf(err)
			result.Run = state.Run{Result: activities.CycleResultOf(err), Summary: activities.Message(err), Outage: kind == activities.KindWait}
			if result.Run.Result == state.Halted || result.Run.Result == state.Interrupted {
				return err
			}
		}
		result.Run.Skill, result.Run.Domain = chain[i].Skill, chain[i].Domain
		c.decision.Runs = append(c.decision.Runs, result.Run)
		if result.Reported != nil {
			c.record(state.Event{Reported: result.Reported})
		}
		if result.Request != nil {
			c.record(state.Event{Requested: result.Request})
		}
		for _, next := range result.Next {
			if !slices.ContainsFunc(chain, func(l activities.ChainLink) bool { return l.Skill == next.Skill }) {
				chain = append(chain, next)
			}
		}
	}
	return nil
}

// runSkill runs one link. A model skill first has its conversation, and then hands in its report.
func (c *cycle) runSkill(ctx workflow.Context, link activities.ChainLink) (activities.ActResult, error) {
	input := activities.ActInput{CycleRef: c.CycleRef, ChainLink: link, Head: c.decision.Head}
	for _, action := range c.State.Actions {
		if action.Issue != 0 {
			input.Issues = append(input.Issues, action.Issue)
		}
	}
	result, err := run(ctx, act.Act, input)
	if err != nil || result.Conversation == nil {
		return result, err
	}
	conv := result.Conversation
	conv.Limit = c.Grant - c.decision.Cost
	progress, err := runConversation(ctx, conv, func() bool { return false })
	c.decision.Cost += conversationCost(ctx, *conv)
	if err != nil {
		return activities.ActResult{}, err
	}
	input.Conversation, input.LastCall = conv, progress
	return run(ctx, act.Act, input)
}

// conversationCost returns all that a conversation has cost, or its limit if that cannot be read.
func conversationCost(ctx workflow.Context, conv activities.Conversation) units.Money {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	spent, err := runLocal(ctx, act.ConversationCost, conv)
	if err != nil {
		return conv.Limit
	}
	return spent
}
