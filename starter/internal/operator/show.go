package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/store"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// Details is all that is known of an action, a change or an approval.
type Details struct {
	Main       state.Main          `json:"main"`
	Incident   *state.Incident     `json:"incident,omitempty"` // that the action is to end
	Action     *state.Action       `json:"action,omitempty"`
	Obstacle   string              `json:"obstacle,omitempty"`
	Evidence   string              `json:"evidence,omitempty"`
	Change     *state.ChangeStatus `json:"change,omitempty"`
	Message    *devcycle.Message   `json:"message,omitempty"` // its author's
	Approval   *state.Approval     `json:"approval,omitempty"`
	Stale      string              `json:"stale_approval,omitempty"`
	Question   *state.Question     `json:"tool_call,omitempty"`
	Answers    []state.Answer      `json:"answers,omitempty"`
	Notes      []string            `json:"notes,omitempty"`
	Diff       string              `json:"diff,omitempty"`
	Usage      *llm.Usage          `json:"usage,omitempty"`
	Transcript string              `json:"transcript,omitempty"`
}

// Show returns what is known of the action, change or approval with an id. Secrets are redacted.
func (p *Project) Show(ctx context.Context, id string) (Details, error) {
	current, err := p.Current(ctx)
	if err != nil {
		return Details{}, err
	}
	p.readLocalHead(ctx, &current)
	return p.ShowIn(current, id)
}

// ShowIn is Show for a state that has been read.
func (p *Project) ShowIn(current state.State, id string) (Details, error) {
	action, change := p.lookUp(&current, id)
	if action == nil {
		return Details{}, fmt.Errorf("there is no action, change or approval %q: `ooda status` lists them", id)
	}
	found := Details{Action: action, Evidence: engine.Evidence(p.Home.Saved(action.Domain, action.Skill), *action)}
	if action.Status == state.Pending {
		found.Obstacle = engine.WhyBlocked(&current, *action)
	}
	if change != nil {
		if err := p.addChange(&found, change, id); err != nil {
			return Details{}, err
		}
	}
	if found.Main = engine.MainOf(&current); found.Action.MendsTests && found.Action.Open() {
		found.Incident = current.Incident
	}
	// A patch keeps the repository's secrets, in its context and in the lines that it deletes.
	question := found.Question
	found, err := secrets.Redacted(p.Vault(), found)
	found.Question = question // whoever approves a call must see all of it
	return found, err
}

// changeID matches a change's id, alone or at the start of an approval's.
var changeID = regexp.MustCompile(`^[0-9a-f]{8}\b`)

// lookUp returns the action that an id leads to, or nil, and its change if it has one.
func (p *Project) lookUp(current *state.State, id string) (*state.Action, *state.TrackedChange) {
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
		record, kept, _ := p.Home.Record(id)
		if !kept {
			return nil, nil
		}
		change = &state.TrackedChange{Change: record}
	}
	return cmp.Or(current.Action(change.Action.ID), &change.Action), change
}

func (p *Project) addChange(found *Details, change *state.TrackedChange, id string) error {
	// Another question, shown under this id, would be taken for the one asked about.
	if strings.HasPrefix(id, change.ID+"-") && (!change.Asking() || id != change.Approval.ID) {
		found.Stale = id
	}
	found.Change, found.Answers = new(change.Status()), p.Home.Answers(change.ID)
	found.Notes, _, _ = store.ReadJSON[[]string](p.Home.Change(change.ID, store.NotesFile)) // old files are pruned
	if change.Asking() {
		found.Approval = &change.Approval
		if question, _, _ := store.ReadJSON[state.Question](p.Home.QuestionPath(change.ID)); question.ID == change.Approval.ID {
			found.Question = &question
		}
	}
	if change.Work.Message != "" {
		if message, kept, _ := store.ReadJSON[devcycle.Message](p.Home.Change(change.ID, change.Work.Message)); kept {
			found.Message = &message
		}
	}
	if change.Work.Patch != "" {
		diff, err := os.ReadFile(p.Home.Change(change.ID, change.Work.Patch))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // old files are pruned
			return err
		}
		found.Diff = string(diff)
	}
	conversation := llm.Open(p.Home.Change(change.ID, store.Transcript), nil)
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
