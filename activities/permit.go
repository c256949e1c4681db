package activities

import (
	"cmp"
	"context"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/tools"
)

// permit returns why the call is refused, or sets the question that it waits on, or lets it run.
func (t *toolCall) permit(ctx context.Context, runner tools.Runner, request tools.Request) (refusal string, err error) {
	policy, notice := tools.InForce(ctx, t.settings.Permissions, t.cfg.Sandbox)
	if t.Change == "" {
		policy.Unanswered = config.UnansweredDeny
	}
	verdict := runner.Check(policy, request)
	switch {
	case verdict.Action == permissions.Deny:
		return verdict.Reason, nil
	case verdict.Action == permissions.Allow && (t.Answer.ID == "" || t.Answer.Approved):
		policy.SandboxedShell = false
		t.bySandbox = runner.Check(policy, request).Action != permissions.Allow
		return "", nil
	}
	if notice != "" && request.Tool == "Bash" {
		verdict.Reason += "; " + notice
	}
	refusal, t.ask, err = t.consent(t.Conversation, t.key, runner.Resolve(request), verdict)
	return refusal, err
}

// consent returns a person's no to a call, or the question that it still waits on, or neither.
func (s *stepEnv) consent(in Conversation, key string, request tools.Request, verdict permissions.Verdict) (refusal string, ask state.Approval, err error) {
	thing, err := s.saltedID(in.Change, key, request.Tool, request.Input, request.Detail)
	if err != nil {
		return "", ask, err
	}
	summary := "Allow " + request.Summary + "?"
	if verdict.Warning != "" {
		summary += " Warning: " + verdict.Warning
	}
	question := engine.Ask(in.Change, state.ApproveTool, thing, summary)
	switch answered := in.Answer.ID == question.ID; {
	case answered && !in.Answer.Approved: // whatever the settings have come to allow since
		return "a maintainer said no: " + cmp.Or(in.Answer.Reason, "no reason was given"), ask, nil
	case answered || verdict.Action == permissions.Allow:
		return "", ask, nil
	}
	return "", question, store.WriteJSON(s.home.QuestionPath(in.Change), state.Question{
		ID: question.ID, Tool: request.Tool, Input: request.Input, Detail: request.Detail,
		Reason: verdict.Reason, Warning: verdict.Warning,
	})
}
