package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
	updatedeps "github.com/ooda/ooda/skills/update-deps"
)

// updateFile, in a change's folder, has its givenUpdate.
const updateFile = "update.json"

// givenUpdate is the part of a change that the package managers, or a bot, made.
type givenUpdate struct {
	workspace.Update
	Reason string `json:"reason,omitempty"` // why it needs a person
}

func isUpdate(c state.Change) bool { return c.Action.Skill == engine.UpdateDeps }

// readUpdate returns nil for any other kind of change.
func (s *stepEnv) readUpdate(folder string) (*workspace.Update, error) {
	given, found, err := store.ReadJSON[givenUpdate](s.home.Path(folder, updateFile))
	if !found {
		return nil, err
	}
	return &given.Update, err
}

// updateAuthor starts a change from an update of dependencies.
type updateAuthor struct{ *stepEnv }

func (s updateAuthor) begin(ctx context.Context, in StepInput, brief devcycle.Brief, begun BeginResult) (_ BeginResult, err error) {
	c := in.Change
	var memory updatedeps.Memory
	_ = json.Unmarshal(s.home.Saved(c.Action.Domain, c.Action.Skill).Memory, &memory) // what it lacks is obsolete
	task, isTask := memory.Tasks[c.Action.Source]
	made := updatedeps.Made{Obsolete: "update-deps no longer knows of it"}
	if group := state.Find(memory.Groups, func(g updatedeps.Group) bool { return g.Source == c.Action.Source }); group != nil {
		made = updatedeps.Made{Listing: group.Listing}
		made.Patch, err = s.readPatch("", c.Work.Patch)
	} else if isTask {
		made, err = s.makeTask(ctx, in, memory, task, &begun.Work)
	}
	if begun.Obsolete, begun.Fatal = made.Obsolete, made.Fatal; err != nil || made.Obsolete+made.Fatal != "" {
		return begun, err
	}
	if s.vault.HoldsAnyOf(string(made.Patch)) { // not even a patch on disk may hold one
		begun.Fatal = "its diff holds a secret: one of our own credentials"
		return begun, nil
	}
	given := givenUpdate{workspace.Update{Base: begun.Work.Base, Patch: made.Patch}, task.Reason}
	if err := store.WriteJSON(s.home.Change(c.ID, updateFile), given); err != nil {
		return begun, err
	}
	if made.Listing != "" {
		if begun.Work.Message, err = s.saveMessage(in.folder(), devcycle.Message{}.With(made.Listing)); err != nil {
			return begun, err
		}
	}
	name, err := s.savePatch(in.folder(), made.Patch)
	if err != nil {
		return begun, err
	}
	begun.Work.Patch = path.Join(in.folder(), name)
	return patchAuthor(s).begin(ctx, in, brief, begun)
}

func (s updateAuthor) makeTask(ctx context.Context, in StepInput, memory updatedeps.Memory, task updatedeps.Task, work *state.Version) (made updatedeps.Made, err error) {
	if work.Base, err = s.defaultHead(ctx); err != nil {
		return made, err
	}
	project, err := s.workspaces(ctx)
	if err != nil {
		return made, err
	}
	return updatedeps.Make(ctx, updatedeps.Input{Project: project, Forge: s.openForge, Head: work.Base, Now: in.Now, Memory: memory}, task)
}

// updatesInput is what only update-deps is given.
func (s *stepEnv) updatesInput(skill skills.Skill, cycle int) (skills.UpdatesInput, error) {
	current, _, err := s.home.Load()
	in := skills.UpdatesInput{
		Fates: engine.FatesOf(&current, skill.Name), TestCommand: s.testCommand(), Flaky: s.testMemory(engine.TestDomain(s.cfg)).Flaky, ReadOnly: s.unaccepted,
	}
	if skill.ReadOnly = false; in.ReadOnly == "" {
		in.ReadOnly = engine.WhyNotAllowed(s.cfg, skill.Contract, cycle)
	}
	return in, err
}

// updateReasons says why an update needs a person.
func (s *stepEnv) updateReasons(c state.Change, d draft) (reasons []string) {
	if !isUpdate(c) {
		return nil
	}
	if c.Action.Update != "" {
		given, _, _ := store.ReadJSON[givenUpdate](s.home.Change(c.ID, updateFile))
		reasons = append(reasons, cmp.Or(given.Reason, "It is no routine update."))
	}
	goLine := func(line string) bool { return strings.HasPrefix(line, "go ") }
	if slices.ContainsFunc(d.files, func(f diff.File) bool {
		return path.Base(f.Path) == "go.mod" && slices.ContainsFunc(f.AddedLines, goLine)
	}) {
		reasons = append(reasons, "It raises the version of Go that the module needs.")
	}
	return reasons
}

// undoesUpdate returns a failure for work whose author has made the tests pass by taking the update out again.
func (co checkout) undoesUpdate(ctx context.Context, in StepInput, d draft) (string, error) {
	update, err := co.env.readUpdate(in.folder())
	if update == nil || in.Change.Trusted || update.Base != d.Base { // a later base may have part of it already
		return "", err
	}
	given, err := co.commitWork(ctx, update.Base, update.Patch)
	if err != nil {
		return "", err
	}
	files, err := co.Diff(ctx, update.Base, given)
	for _, f := range files {
		if safety.IsManifest(f.Path) && !slices.ContainsFunc(d.files, func(own diff.File) bool { return own.Path == f.Path }) {
			return "it undoes the update in " + f.Path, nil
		}
	}
	return "", err
}
