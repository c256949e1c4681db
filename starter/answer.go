package starter

import (
	"cmp"
	"context"
	"os/user"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

func (a *app) approveCommand() *cobra.Command {
	var always bool
	command := &cobra.Command{
		Use:   "approve ID",
		Short: "Answer an approval with yes, or admit a queued action",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.answer(command.Context(), state.Answer{ID: args[0], Approved: true}, always)
		},
	}
	command.Flags().BoolVar(&always, "always", false, "for a tool call, also save a rule that allows it from now on")
	return command
}

func (a *app) rejectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reject ID [REASON]",
		Short: "Answer an approval with no, close a change, or drop a queued action",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.answer(command.Context(), state.Answer{ID: args[0], Reason: strings.Join(args[1:], " ")}, false)
		},
	}
}

func (a *app) answer(ctx context.Context, answer state.Answer, always bool) error {
	p, err := a.project()
	if err != nil {
		return err
	}
	sent := false
	var change *state.Tracked
	var learned []string
	return a.inSession(ctx, p, worker.Helping, func(ctx context.Context, s *session) error {
		if !sent {
			before, err := s.state(ctx)
			if err != nil {
				return err
			}
			change, learned = cmp.Or(change, changeAnswered(&before, answer.ID)), before.Learned
			if err := a.send(ctx, s, change, answer, always); err != nil {
				return err
			}
			sent = true
		}
		if change == nil {
			return nil
		}
		return a.seeThrough(ctx, s, change, learned)
	})
}

// changeAnswered returns the open change that an id belongs to, or nil.
func changeAnswered(s *state.State, id string) *state.Tracked {
	open := s.OpenChanges()
	if at := slices.IndexFunc(open, func(c *state.Tracked) bool { return id == c.ID || id == c.Approval.ID || id == c.Action.ID }); at >= 0 {
		return open[at]
	}
	return nil
}

func (a *app) send(ctx context.Context, s *session, change *state.Tracked, answer state.Answer, always bool) error {
	if always && s.ordering == nil { // first, or the model's next call could ask again
		if err := a.allowAlways(ctx, s.project, change, answer.ID); err != nil {
			return err
		}
	}
	name := workflows.SignalReject
	if answer.Approved {
		name = workflows.SignalApprove
	}
	if me, err := user.Current(); err == nil {
		answer.By = me.Username
	}
	answer.Reason = s.vault().Redact(answer.Reason)
	note, err := s.order(ctx, name, answer, engine.NoteAbout(answer.ID))
	if err == nil {
		a.say("%s", note.Text)
	}
	return err
}

func (a *app) allowAlways(ctx context.Context, p *project, change *state.Tracked, id string) error {
	rules, err := p.rulesFor(change, id)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		if err := p.edit(ctx, func() error { return config.AddRule(p.dir, rule) }); err != nil {
			return err
		}
		a.say("Saved in .agent/settings.toml: allow %s %s", rule.Tool, rule.Pattern)
	}
	return nil
}

// rulesFor returns the rules that would allow from now on the tool call that an approval asks about.
func (p *project) rulesFor(change *state.Tracked, id string) ([]config.Rule, error) {
	if change == nil || !change.Asking() || change.Approval.ID != id || change.Approval.Kind != state.ApproveTool {
		return nil, exitf(exitUsage, "--always is for a waiting approval of the kind tool, and %s is none", id)
	}
	question, _, err := store.ReadJSON[state.Question](p.folder.QuestionPath(change.ID))
	if err != nil {
		return nil, err
	}
	if p.reload(); p.files.SettingsErr != nil {
		return nil, p.files.SettingsErr
	}
	rules := permissions.RulesFor(p.settings.Permissions, question.Tool, question.Input)
	if len(rules) == 0 {
		return nil, exitf(exitUsage, "no rule can allow this call for good (%s): approve it without --always", question.Reason)
	}
	return rules, nil
}

// seeThrough waits until an answer has had its effect on a change, and says what that was.
func (a *app) seeThrough(ctx context.Context, s *session, before *state.Tracked, learned []string) error {
	// Where another worker goes on with the model, there is no need to wait for the rest of the change.
	brief := s.worker == nil && (before.Approval.Kind == state.ApproveTool || before.Approval.Kind == state.ApproveBudget)
	now, err := s.until(ctx, func(now *state.State) bool {
		c := now.Change(before.ID)
		return c == nil || c.Resting() || brief && c.Approval.ID != before.Approval.ID && c.Orders.Stop == ""
	})
	if c := now.Change(before.ID); err == nil && c != nil {
		a.say("%s", changeLine(c.Status()))
		for _, line := range without(now.Learned, learned) {
			a.say("%s", line)
		}
		if c.Asking() {
			a.say("%s", a.howToAnswer(c.Approval))
		}
		if now.Halt.On() && c.Open() {
			a.say("The answer is kept, and acts after `%s resume`.", a.self())
		}
	}
	return err
}
