package starter

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/store"
)

// account is all that is known of an action, a change or an approval.
type account struct {
	Action     *state.Action       `json:"action,omitempty"`
	Obstacle   string              `json:"obstacle,omitempty"`
	Evidence   string              `json:"evidence,omitempty"`
	Change     *state.ChangeStatus `json:"change,omitempty"`
	Approval   *state.Approval     `json:"approval,omitempty"`
	Stale      string              `json:"stale_approval,omitempty"`
	Question   *state.Question     `json:"tool_call,omitempty"`
	Diff       string              `json:"diff,omitempty"`
	Usage      *llm.Usage          `json:"usage,omitempty"`
	Transcript string              `json:"transcript,omitempty"`
}

func (a *app) showCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "show ID", Short: "Show an action, a change or an approval: diff, tests, transcript and cost", Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		current, _, err := p.current(command.Context())
		if err != nil {
			return err
		}
		found, err := p.accountOf(&current, args[0])
		if err != nil {
			return err
		}
		// A patch keeps the repository's secrets, in its context and in the lines that it deletes.
		question := found.Question
		if found, err = secrets.Redacted(p.vault(), found); err != nil {
			return err
		}
		found.Question = question // whoever approves a call must see all of it
		if *asJSON {
			return printJSON(a, found)
		}
		a.printAccount(found)
		return nil
	}
	return command
}

// changeID matches a change's id, alone or at the start of an approval's.
var changeID = regexp.MustCompile(`^[0-9a-f]{8}\b`)

func (p *project) accountOf(current *state.State, id string) (found account, err error) {
	action, change := p.lookUp(current, id)
	if action == nil {
		return found, fmt.Errorf("there is no action, change or approval %q: `ooda status` lists them", id)
	}
	found.Action = action
	if action.Status == state.Pending {
		found.Obstacle = engine.Obstacle(current, *action)
	}
	found.Evidence = engine.Evidence(p.folder.Saved(action.Domain, action.Skill), *action)
	if change == nil {
		return found, nil
	}
	// Another question, shown under this id, would be taken for the one asked about.
	if strings.HasPrefix(id, change.ID+"-") && (!change.Asking() || id != change.Approval.ID) {
		found.Stale = id
	}
	return found, p.addChange(&found, change)
}

// lookUp returns the action that an id leads to, or nil, and its change if it has one.
func (p *project) lookUp(current *state.State, id string) (*state.Action, *state.Tracked) {
	if action := current.Action(id); action != nil {
		for i, c := range slices.Backward(current.Changes) {
			if c.Action.ID == id {
				return action, &current.Changes[i]
			}
		}
		return action, nil
	}
	if id = changeID.FindString(id); id == "" {
		return nil, nil
	}
	change := current.Change(id)
	if change == nil { // an old change is in its folder only
		record, kept, _ := p.folder.Record(id)
		if !kept {
			return nil, nil
		}
		change = &state.Tracked{Change: record}
	}
	return cmp.Or(current.Action(change.Action.ID), &change.Action), change
}

func (p *project) addChange(found *account, change *state.Tracked) error {
	found.Change = new(change.Status())
	if change.Asking() {
		found.Approval = &change.Approval
		if question, _, _ := store.ReadJSON[state.Question](p.folder.QuestionPath(change.ID)); question.ID == change.Approval.ID {
			found.Question = &question
		}
	}
	if change.Work.Patch != "" {
		diff, err := os.ReadFile(p.folder.Change(change.ID, change.Work.Patch))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // old files are pruned
			return err
		}
		found.Diff = string(diff)
	}
	conversation := llm.Open(p.folder.Change(change.ID, store.Transcript), nil)
	if !conversation.Begun() {
		return nil
	}
	usage, err := conversation.Usage()
	if err != nil {
		return err
	}
	var transcript strings.Builder
	err = conversation.Render(&transcript)
	found.Usage, found.Transcript = &usage, transcript.String()
	return err
}

func (a *app) printAccount(found account) {
	s, action := a.sheet(), found.Action
	s.heading("%s", action.Title)
	s.row("Action", normal, "%s, %s, in %s, RICE %.0f", action.ID, action.Status, action.Domain, action.RICE)
	if found.Obstacle != "" {
		s.row("Action", yellow, "it waits: %s", found.Obstacle)
	}
	if c := found.Change; c != nil {
		s.change("Change", *c)
		s.row("Branch", normal, "%s", c.Branch)
		s.rows("Review", yellow, c.ReviewReasons)
	}
	if u := found.Usage; u != nil {
		s.row("Cost", normal, "%s: %d calls, %d tokens in (%d cached), %d out", u.Cost, u.Calls, u.InputTokens, u.CachedTokens, u.OutputTokens)
	}
	if found.Stale != "" {
		s.row("Approval", yellow, "%s does not wait: it has had its answer, or the change has moved on", found.Stale)
	}
	if found.Approval != nil {
		s.waiting(a, state.Status{Approvals: []state.Approval{*found.Approval}})
	}
	section := func(heading, text string) {
		if text != "" {
			s.gap()
			s.heading("%s", heading)
			a.say("%s", strings.TrimRight(text, "\n"))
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
