package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/outside"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/workspace"
)

// agentTimeout allows for a large program's first start on a busy machine.
const agentTimeout = 3 * time.Minute

// checkAuthor says nothing of the built-in agent, which needs only the model.
func (d *doctor) checkAuthor(ctx context.Context) {
	cfg := d.p.Config
	if !cfg.Author.Outside() {
		return
	}
	agent, err := outside.Find(ctx, cfg)
	switch failed := FailedChecks(d.found); {
	case err != nil:
		d.report(Failed, err.Error(), "")
	case cfg.LLM.Model == "":
		d.report(Failed, "the agent has no model", "Set llm.model and llm.price: see docs/agents.md.")
	case slices.Contains(failed, "git") || slices.Contains(failed, "forge"):
		d.report(Skipped, "trying the agent out needs git and the forge", "")
	default:
		if err := probeWithin(ctx, agentTimeout, func(ctx context.Context) error { return d.tryAgent(ctx, agent) }); err != nil && ctx.Err() == nil {
			d.report(Failed, err.Error(), "")
		}
	}
	allow := fmt.Sprintf(`In %s, add a rule with tool = "%s" and action = "allow".`, config.SettingsFile, permissions.Agent)
	switch verdict := permissions.Check(d.p.Settings.Permissions, permissions.Agent, cfg.Author.Kind); verdict.Action {
	case permissions.Ask:
		d.report(Warning, "each start of the agent waits for a person: "+verdict.Reason, allow)
	case permissions.Deny:
		d.report(d.statusIfWriting(), "the agent may not start: "+verdict.Reason, allow)
	}
}

// tryAgent leaves out setup, which may take minutes.
func (d *doctor) tryAgent(ctx context.Context, agent outside.Agent) error {
	project, head, err := d.p.Workspaces(ctx)
	if err != nil {
		return err
	}
	project.Config.SetupCommand = ""
	w, err := workspace.Open(ctx, project, checkoutSlot)
	if err != nil {
		return err
	}
	defer func() { _ = w.Close() }()
	problem, err := w.Prepare(ctx, workspace.Source{Commit: head, Editing: true, Untrusted: true})
	if err != nil {
		return err
	}
	if problem != "" {
		return errors.New(problem)
	}
	switch result, heard, err := agent.TryOut(ctx, w, d.p.Config.LLM, d.vault); {
	case err != nil:
		return err
	case result.ExitCode != 0:
		d.report(Failed, result.Exit(), "It ran in the sandbox, with no setup. If it lacks a file, add that to sandbox.read_paths.")
	case result.Calls == 0:
		d.report(Warning, agent.Name+" ran, but never called the model", "It must use OPENAI_BASE_URL or ANTHROPIC_BASE_URL.")
	case !heard:
		d.report(Warning, agent.Name+" called the model, but did not print its reply", "Its standard output is the commit message.")
	default:
		d.report(OK, fmt.Sprintf("%s ran in the sandbox and made %s to a stand-in, which cost nothing", agent.Name, plain.Count(result.Calls, "call")), "")
	}
	return nil
}
