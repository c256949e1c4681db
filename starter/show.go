package starter

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newShowCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "show ID", Short: "Show an action, a change or an approval: diff, tests, transcript and cost", Args: cobra.ExactArgs(1),
	}
	a.jsonFlag(command)
	command.RunE = withProject(a.project, func(ctx context.Context, p *operator.Project, args []string) error {
		found, err := p.Show(ctx, args[0])
		if err != nil {
			return err
		}
		return printResult(a, found, printDetails)
	})
	return command
}

func printDetails(a *app, found operator.Details) {
	out, action := a.printer(), found.Action
	message := cmp.Or(found.Message, &devcycle.Message{})
	out.heading("%s", cmp.Or(message.Subject, action.Title))
	if message.Body != "" {
		for line := range strings.SplitSeq(message.Body, "\n") { // behind a bar, so that none passes for a line of ours
			a.say("  │ %s", line)
		}
		out.blankLine()
	}
	out.verdict(found.Main)
	if found.Incident != nil {
		out.rows("Blame", bold, engine.BlameLines(found.Incident.Breakage))
	}
	out.row("Action", normal, "%s, %s, in %s, RICE %.0f", action.ID, action.Status, action.Domain, action.RICE)
	if found.Obstacle != "" {
		out.row("Action", yellow, "it waits: %s", found.Obstacle)
	}
	if c := found.Change; c != nil {
		out.change("Change", *c)
		out.row("Branch", normal, "%s", c.Branch)
		out.rows("Review", yellow, c.ReviewReasons)
		out.rows("Note", normal, found.Notes)
	}
	if u := found.Usage; u != nil {
		out.row("Cost", normal, "%s: %d calls, %d tokens in (%d cached), %d out", u.Cost, u.Calls, u.InputTokens, u.CachedTokens, u.OutputTokens)
	}
	for _, answer := range found.Answers {
		out.row("Answers", normal, "%s: %s by %s, %s", answer.ID, answer.Verb(), answer.By, clock(answer.At))
		if answer.Revision > 0 {
			out.row("Answers", normal, "“%s”", plain.Line(answer.Reason, engine.DetailBytes))
		}
	}
	if found.Stale != "" {
		out.row("Approval", yellow, "%s does not wait: it has had its answer, or the change has moved on", found.Stale)
	}
	if found.Approval != nil {
		out.waiting(a, []string{engine.AskText(*found.Approval)})
	}
	section := func(heading, text string) {
		if text != "" {
			out.blankLine()
			out.heading("%s", heading)
			a.say("%s", strings.TrimRight(plain.Code(text), "\n"))
		}
	}
	if q := found.Question; q != nil {
		section("The exact "+q.Tool+" call, which waits because "+q.Reason, strings.TrimSpace(q.Warning+"\n"+q.Detail))
	}
	section("Task", action.Task)
	if found.Transcript == "" { // which starts with it
		section("Evidence", found.Evidence)
	}
	section("Diff", found.Diff)
	section("Transcript", found.Transcript)
}
