package devcycle

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/ooda/ooda/internal/llm"
)

// agentEnding gives an outside agent its own way to call Finish and GiveUp, so that all else that authors are told holds for it too.
const agentEnding = `Finish and GiveUp are not tools here, but ways to end your last reply. ` +
	`To call Finish, end with a line "Finish: SUBJECT" and then the body of the commit message: the cause, the fix and any doubt. ` +
	`To call GiveUp, if the task or a test is wrong or you cannot do it, end with a line "GiveUp: REASON". Nobody can answer a question.`

// AgentPrompt is all that an outside agent is told, since it remembers nothing from one start to the next.
func AgentPrompt(system, brief string, since []llm.Said, resumed bool) string {
	parts := []string{strings.TrimSpace(system), agentEnding, brief}
	for i, said := range since {
		heading := "## You were then told"
		if said.ByAuthor {
			heading = "## You then made edits, which are in your folder, and replied"
		} else if i == len(since)-1 {
			heading = "## What to do now"
		}
		parts = append(parts, heading, said.Text)
	}
	if resumed {
		parts = append(parts, "## You were interrupted", "Your edits so far are in your folder, and `git status` shows them. Go on from there.")
	}
	return strings.Join(parts, "\n\n") + "\n"
}

// endingLine allows for the Markdown that models put around it.
var endingLine = regexp.MustCompile("(?m)^[*#`]* ?(" + finish + "|" + giveUp + ")\\**:\\**")

// ReadAgentEnding reads an outside agent's standard output. Unless it is marked, the whole is the commit message.
func ReadAgentEnding(output string) (ending Ending, marked bool) {
	all := endingLine.FindAllStringSubmatchIndex(output, -1)
	if len(all) == 0 {
		return Ending{Message: NewMessage(output, "")}, false
	}
	last := all[len(all)-1]
	text := strings.TrimSpace(output[last[1]:])
	if strings.Count(text, "```")%2 == 1 {
		text = strings.TrimSuffix(text, "```")
	}
	if output[last[2]:last[3]] == giveUp {
		return Ending{GiveUp: cmp.Or(text, "it gave no reason")}, true
	}
	subject, body, _ := strings.Cut(text, "\n")
	return Ending{Message: NewMessage(strings.TrimSuffix(subject, "**"), body)}, true
}
