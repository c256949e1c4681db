package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/outside"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/tools"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// saveTimeout bounds the saving of an interrupted agent's edits, for which `ooda halt` waits.
const saveTimeout = 2 * time.Second

// outsideAuthor is another program. Its turn is one whole run, with all the model calls that it makes.
type outsideAuthor struct{ *stepEnv }

// begin writes our own agent's brief, but with the rules that hold for an outside one: any command, and no network.
func (s outsideAuthor) begin(ctx context.Context, in StepInput, brief devcycle.Brief, begun BeginResult) (BeginResult, error) {
	env := *s.stepEnv
	env.settings, env.cfg.Sandbox.Network = config.Settings{Permissions: config.Permissions{DefaultMode: config.ModeAllow}}, false
	return builtinAuthor{&env}.begin(ctx, in, brief, begun)
}

func (s outsideAuthor) takeTurn(ctx context.Context, in Conversation, progress *CallResult) error {
	client, limit, err := s.openModel(in)
	if err != nil {
		return err
	}
	run, err := s.conversation(in.Folder).OpenRun(ctx, client, in.Cursor.Turn+1, limit)
	if err != nil {
		return err
	}
	defer func() { _ = run.Close() }()
	t := agentTurn{stepEnv: s.stepEnv, in: in, run: run, progress: progress}
	if _, _, ended := run.State(); !ended {
		err = t.take(ctx)
	}
	saved, reply, ended := run.State()
	if saved.Saved && (ended || saved.Round == in.Round) {
		progress.Patch = saved.Patch
	}
	switch over, isCap := errors.AsType[*llm.CapError](err); {
	case isCap:
		return s.stopAtLimit(in, over.Need, progress)
	case errors.Is(err, outside.ErrWithdrawn): // the workflow has its orders
		return nil
	case err != nil || !ended:
		return err
	}
	return t.conclude(reply, saved.Failure)
}

// agentTurn is one attempt at an outside agent's turn.
type agentTurn struct {
	*stepEnv
	in       Conversation
	run      *llm.Run
	progress *CallResult
}

// take starts the agent, if it may, from the last edits that were saved.
func (t agentTurn) take(ctx context.Context) error {
	agent, err := outside.Find(ctx, t.cfg)
	if err != nil {
		return err
	}
	saved, _, _ := t.run.State()
	if saved.Need > 0 && saved.Round == t.in.Round && !t.run.Covers(saved.Need) {
		return &llm.CapError{Need: saved.Need} // a new start would only spend the rest on getting as far again
	}
	if allowed, err := t.permit(agent, &saved); err != nil || !allowed {
		return err
	}
	resumed := saved.Saved && saved.Round == t.in.Round
	if !resumed {
		saved.Patch = t.in.Work.Patch
	}
	saved.Saved, saved.Round, saved.Need = true, t.in.Round, 0
	system, brief, since, err := t.run.History()
	if err != nil {
		return err
	}
	_, err = withCheckout(ctx, t.stepEnv, slotWrite, nil, func(co checkout) (None, error) {
		recovered, err := t.recoverEdits(ctx, co, &saved)
		if err != nil {
			return None{}, err
		}
		from := t.in
		from.Work.Patch = saved.Patch
		if err := co.restore(ctx, from); err != nil {
			return None{}, err
		}
		if err := co.trackSecrets(ctx, from.Work.Base); err != nil {
			return None{}, err
		}
		result, stopped := agent.Run(ctx, outside.Job{
			Workspace: co.Workspace, ID: t.startID(saved), Run: t.run, Mask: t.vault.RedactTracked, Withdrawn: t.withdrawn,
			Prompt: devcycle.AgentPrompt(system, brief, since, (resumed || recovered) && saved.Patch != ""),
		})
		if over, ok := errors.AsType[*llm.CapError](stopped); ok {
			saved.Need = over.Need
		}
		return None{}, t.keep(ctx, co, saved, result, stopped)
	})
	return err
}

// startID names a start of the agent by what it starts from, so it is the same until new edits are saved.
func (t agentTurn) startID(saved llm.RunState) string {
	return fmt.Sprintln(t.in.Folder, t.in.Cursor.Turn, t.in.Round, t.in.Work.Base, saved.Patch)
}

// recoverEdits saves the edits of a start that had no time for that, as in a crash, if the checkout still has them.
func (t agentTurn) recoverEdits(ctx context.Context, co checkout, saved *llm.RunState) (recovered bool, err error) {
	if !co.Reclaim(t.startID(*saved)) || co.trackSecrets(ctx, t.in.Work.Base) != nil {
		return false, ctx.Err()
	}
	patch, err := t.saveEdits(ctx, co)
	if err != nil || patch == saved.Patch { // a checkout is only a cache: the saved edits will do
		return false, ctx.Err()
	}
	saved.Patch = patch
	return true, t.run.Save(*saved, "")
}

// permit treats the start of the agent as one tool call. A yes holds for the whole turn, however often that is interrupted.
func (t agentTurn) permit(agent outside.Agent, saved *llm.RunState) (bool, error) {
	kind := t.cfg.Author.Kind
	verdict, approval := permissions.Check(t.settings.Permissions, permissions.Agent, kind), engine.Digest(kind, agent.Name)
	if verdict.Action == permissions.Deny {
		return false, fault.Finalf("the settings do not let the agent start: %s. Allow the tool %s in %s", verdict.Reason, permissions.Agent, config.SettingsFile)
	}
	if saved.Approval == approval {
		return true, nil
	}
	refusal, ask, err := t.consent(t.in, fmt.Sprint("agent-", t.in.Cursor.Turn+1), tools.Request{
		Tool: permissions.Agent, Input: kind, Detail: agent.Name, Summary: "the outside agent (" + kind + ") to edit and run commands in the sandbox",
	}, verdict)
	switch t.progress.Ask = ask; {
	case err != nil || ask.ID != "":
		return false, err
	case refusal != "":
		return false, t.giveUp(t.in, "it was not started, since "+refusal, t.progress)
	case verdict.Action == permissions.Ask:
		saved.Approval = approval
		return true, t.run.Save(*saved, "")
	}
	return true, nil
}

// withdrawn reports whether the change has been told to stop. Its workflow hears that only between turns.
func (t agentTurn) withdrawn() bool {
	snapshot, _, _ := t.home.Load() // what cannot be read withdraws nothing
	c := snapshot.Change(t.in.Change)
	return c != nil && c.Orders.Stop != ""
}

// keep saves what the agent has left. The turn ends, unless what stopped the agent will pass: a cap, HALT, an outage.
func (t agentTurn) keep(ctx context.Context, co checkout, saved llm.RunState, result outside.Result, stopped error) error {
	saving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(saveTimeout, cancel) })()
	before := saved.Patch
	patch, err := t.saveEdits(saving, co)
	if err == nil {
		saved.Patch = patch
	}
	refused, isRefused := errors.AsType[*fault.Final](err)
	switch {
	case errors.Is(stopped, outside.ErrSilent):
		saved.Failure = fmt.Sprintf("the agent was silent for %s, and was stopped (author.silence_seconds)", engine.FormatDuration(t.cfg.Author.Silence.Duration()))
	case errors.Is(stopped, llm.ErrTooManyCalls):
		saved.Failure = fmt.Sprintf("the agent had not finished after %d calls (llm.max_turns)", t.cfg.LLM.MaxTurns)
	case stopped != nil, err != nil && !isRefused:
		return errors.Join(cmp.Or(stopped, err), t.run.Save(saved, strings.TrimSpace(result.Log+"\n"+result.Reply)))
	case isRefused:
		saved.Failure = "the agent's edits were undone: " + refused.Reason
	case result.ExitCode != 0 && result.Calls == 0 && patch == before: // its set-up is at fault, and not the task
		return errors.Join(fault.Finalf("%s. It never called the model: `ooda doctor` tries it out", result.Exit()), t.run.Save(saved, result.Log))
	case result.ExitCode != 0:
		saved.Failure = result.Exit()
	}
	return t.run.End(saved, result.Log, result.Reply)
}

// saveEdits returns a fault.Final for work that may not even be saved.
func (t agentTurn) saveEdits(ctx context.Context, co checkout) (string, error) {
	if co.SetAside() {
		return "", fault.Finalf("it left a stash or a detached HEAD")
	}
	patch, err := co.Patch(ctx)
	if err != nil {
		return "", err
	}
	head, err := co.commitWork(ctx, t.in.Work.Base, patch)
	if err == nil {
		err = co.checkWork(ctx, t.in.Work.Base, head)
	}
	if err != nil {
		return "", err
	}
	return t.savePatch(t.in.Folder, patch)
}

// conclude takes a turn that has ended into the progress.
func (t agentTurn) conclude(reply, failure string) (err error) {
	in, progress := t.in, t.progress
	progress.Cursor = state.Cursor{Turn: in.Cursor.Turn + 1, Since: in.Cursor.Since}
	ending, marked := devcycle.ReadAgentEnding(reply)
	switch {
	case failure != "":
		progress.GiveUp = plain.Line(failure, engine.DetailBytes)
		return nil
	case ending.GiveUp != "":
		return t.giveUp(in, ending.GiveUp, progress)
	}
	progress.Finished = true
	if answersOnly := !marked && in.Pushed != "" && progress.Patch == in.Pushed; answersOnly || ending.Message.Subject == "" {
		return nil
	}
	progress.Message, err = t.saveMessage(in.Folder, ending.Message)
	return err
}
