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
func (u *toolCall) permit(ctx context.Context, box tools.Runner, request tools.Request) (refusal string, err error) {
	policy, notice := tools.InForce(ctx, u.settings.Permissions, u.cfg.Sandbox)
	if u.Change == "" {
		policy.Unanswered = config.UnansweredDeny
	}
	verdict := box.Check(policy, request)
	switch {
	case verdict.Action == permissions.Deny:
		return verdict.Reason, nil
	case verdict.Action == permissions.Allow && (u.Answer.ID == "" || u.Answer.Approved):
		policy.SandboxedShell = false
		u.bySandbox = box.Check(policy, request).Action != permissions.Allow
		return "", nil
	}
	if notice != "" && request.Tool == "Bash" {
		verdict.Reason += "; " + notice
	}
	request = box.Resolve(request)
	thing, err := u.saltedID(u.Change, u.key, request.Tool, request.Input, request.Detail)
	if err != nil {
		return "", err
	}
	summary := "Allow " + request.Summary + "?"
	if verdict.Warning != "" {
		summary += " Warning: " + verdict.Warning
	}
	question := engine.Ask(u.Change, state.ApproveTool, thing, summary)
	switch answered := u.Answer.ID == question.ID; {
	case answered && !u.Answer.Approved: // whatever the settings have come to allow since
		return "a maintainer said no: " + cmp.Or(u.Answer.Reason, "no reason was given"), nil
	case answered || verdict.Action == permissions.Allow:
		return "", nil
	}
	u.ask = question
	return "", store.WriteJSON(u.home.QuestionPath(u.Change), state.Question{
		ID: question.ID, Tool: request.Tool, Input: request.Input, Detail: request.Detail,
		Reason: verdict.Reason, Warning: verdict.Warning,
	})
}
