package operator

import (
	"cmp"
	"context"
	"os/user"
	"slices"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/workflows"
)

// Receipt is what sending an answer did.
type Receipt struct {
	Rules []config.Rule // saved in the settings, even if the answer then failed
	Reply string        // the workflow's; empty unless it took the answer
}

// Effect is how a change stands once an answer has acted on it.
type Effect struct {
	Change  *state.TrackedChange
	Learned []string // lessons that are new since the answer
	Halted  bool
}

// Answer approves or rejects, and waits for the effect on the change, which is nil if the id
// belongs to none. That can take minutes, so sent is called as soon as the answer is sent.
func (p *Project) Answer(ctx context.Context, answer state.Answer, always bool, sent func(Receipt)) (*Effect, error) {
	var change *state.TrackedChange
	var learned []string
	return p.sendAndWait(ctx, func(ctx context.Context, s *Session) error {
		before, err := s.State(ctx)
		if err != nil {
			return err
		}
		change, learned = cmp.Or(change, changeAnswered(&before, answer.ID)), before.Learned
		receipt, err := s.SendAnswer(ctx, change, answer, always)
		sent(receipt)
		return err
	}, func(ctx context.Context, s *Session) (*Effect, error) {
		if change == nil {
			return nil, nil
		}
		return s.awaitEffect(ctx, change, learned)
	})
}

// SendAnswer sends an answer in the name of the current user. With always, it also saves rules that allow the change's tool call from now on.
func (s *Session) SendAnswer(ctx context.Context, change *state.TrackedChange, answer state.Answer, always bool) (receipt Receipt, err error) {
	if always && change != nil && answer.ID == change.ID && change.Asking() { // the rule and the yes must be for one call
		answer.ID = change.Approval.ID
	}
	if always && s.sentAfter == nil { // first, or the model's next call could ask again
		rules, err := s.rulesFor(change, answer.ID)
		if err != nil {
			return receipt, err
		}
		for _, rule := range rules {
			if err := s.edit(ctx, func() error { return store.AddRule(s.Dir, rule) }); err != nil {
				return receipt, err
			}
			receipt.Rules = append(receipt.Rules, rule)
		}
	}
	signal := workflows.SignalReject
	if answer.Approved {
		signal = workflows.SignalApprove
	}
	answer.By, answer.Request = cmp.Or(answer.By, CurrentUser()), s.newRequest()
	answer.Reason = s.Vault().Redact(answer.Reason)
	receipt.Reply, err = s.request(ctx, signal, answer, engine.NoteAbout(answer.ID))
	return receipt, err
}

// CurrentUser is the name under which this process answers.
func CurrentUser() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return ""
}

// AllIdle reports whether no search runs, and every change has ended or waits. A merge's watch is seen through.
func AllIdle(s *state.State) bool {
	return s.Rollback == nil && !engine.SearchRuns(s) && !slices.ContainsFunc(s.OpenChanges(), func(c *state.TrackedChange) bool {
		return !c.Idle() || c.FirstProbePassed && len(c.Healthy) > 0 && c.Wait.For == state.ForRemote && c.Stage == state.Verifying
	})
}

func (s *Session) awaitEffect(ctx context.Context, before *state.TrackedChange, learned []string) (*Effect, error) {
	// Where another worker goes on with the model, there is no need to wait for the rest of the change.
	brief := s.worker == nil && (before.Approval.Kind == state.ApproveTool || before.Approval.Kind == state.ApproveBudget)
	now, err := s.WaitUntil(ctx, func(now *state.State) bool {
		c := now.Change(before.ID)
		return c == nil || c.Idle() && (c.MergeTurn == "" || AllIdle(now)) || brief && c.Approval.ID != before.Approval.ID && c.Orders.Stop == ""
	})
	change := now.Change(before.ID)
	if err != nil || change == nil {
		return nil, err
	}
	return &Effect{Change: change, Learned: plain.Without(now.Learned, learned), Halted: now.Halt.On()}, nil
}

// changeAnswered returns the open change that an id belongs to, or nil.
func changeAnswered(s *state.State, id string) *state.TrackedChange {
	return state.Find(s.Changes, func(c state.TrackedChange) bool { return c.Named(id) })
}

// rulesFor returns the rules that would allow from now on the tool call that an approval asks about.
func (p *Project) rulesFor(change *state.TrackedChange, id string) ([]config.Rule, error) {
	if change == nil || !change.Asking() || change.Approval.ID != id || change.Approval.Kind != state.ApproveTool {
		return nil, Errorf(Invalid, "--always is for a waiting approval of the kind tool, and %s is none", id)
	}
	question, _, err := store.ReadJSON[state.Question](p.Home.QuestionPath(change.ID))
	if err != nil {
		return nil, err
	}
	if p.Reload(); p.Files.SettingsErr != nil {
		return nil, p.Files.SettingsErr
	}
	rules := permissions.RulesFor(p.Settings.Permissions, question.Tool, question.Input)
	if len(rules) == 0 {
		return nil, Errorf(Invalid, "no rule can allow this call for good (%s): approve it without --always", question.Reason)
	}
	return rules, nil
}
