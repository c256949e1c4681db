package workflows

import (
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// summaryBytes keeps a summary under the server's limit even once it is escaped as JSON.
const summaryBytes = 140

// describeProject says in Markdown, for the Temporal UI, what waits and which signal answers it.
func describeProject(s state.Status) string {
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if s.Halted {
		say("**Halted:** %s\n", plain.Markdown(s.HaltReason))
		say("Send the signal `resume` to lift a halt made by signal or by the agent. A person's HALT file needs `ooda resume`.\n")
	} else {
		say("**Running** at level %d. Send the signal `halt` to stop it.\n", s.Level)
	}
	if s.Problem != "" {
		say("**Paused:** %s\n", plain.Markdown(s.Problem))
	}
	say("**Default branch:** %s\n", plain.Markdown(s.Main.String()))
	if s.Search != nil {
		say("**Searching:** %d trials so far; %s\n", s.Search.Trials, plain.Markdown(s.Search.Doing))
	}
	say("Cycles so far: %d. Spent today: %s.\n", s.CycleCount, plain.Markdown(s.Booked().String()))
	if len(s.Approvals) == 0 {
		say("Nothing waits for an approval.\n")
	}
	for _, a := range s.Approvals {
		say("**Waits for you (%s):** %s\n", a.Kind, plain.Markdown(a.Summary))
		say("Send the signal `approve` or `reject` with the input `%q`.\n", a.ID)
	}
	for _, c := range s.Changes {
		if c.Open {
			say("- Change `%s` (%s): %s", c.ID, strings.ReplaceAll(c.Status, "_", " "), plain.Markdown(c.Title))
		}
		if c.Open && c.Detail != "" && c.Status != state.AwaitingApproval {
			say("    - It waits: %s", plain.Markdown(c.Detail))
		}
	}
	for _, a := range s.Actions {
		if a.Status == state.Pending {
			say("- Queued (`approve` or `reject` with `%q`): %s", a.ID, plain.Markdown(a.Title))
		}
	}
	for _, a := range s.Alerts {
		say("- Alert (%s) in %s: %s", plain.Markdown(string(a.Severity)), plain.Markdown(a.Domain), plain.Markdown(a.Detail))
	}
	if n := len(s.Notes); n > 0 {
		say("\nLast signal: %s", plain.Markdown(s.Notes[n-1].Text))
	}
	return strings.Join(lines, "\n")
}

func describeChange(project string, c *state.Change) string {
	text := fmt.Sprintf("**%s** is %s. %s", plain.Markdown(c.Title()), c.Stage, plain.Markdown(c.Wait.Why))
	if c.Approval.ID != "" {
		text += fmt.Sprintf("\n\nSend the signal `approve` or `reject` with the input `%q` to the workflow `%s`, not to this one.",
			c.Approval.ID, ProjectID(project))
	}
	return text
}
