package activities

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"path"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
)

// titleBytes fits a commit's subject.
const titleBytes = 100

// ChainLink is one skill to run in a cycle.
type ChainLink struct {
	Domain string `json:"domain"`
	Skill  string `json:"skill"`
	Action string `json:"action,omitempty"`
	Depth  int    `json:"depth,omitempty"`
}

// ActInput is the input of Act.
type ActInput struct {
	CycleRef
	ChainLink
	Head   string `json:"head,omitempty"`
	Issues []int  `json:"issues,omitempty"` // that are queued or being worked on
	Fresh  bool   `json:"fresh,omitempty"`  // see skills.Input
	// Conversation and LastCall are set once a model skill has had its conversation.
	Conversation *Conversation `json:"conversation,omitempty"`
	LastCall     CallResult    `json:"progress,omitzero"`
}

// folder is where the run's files are, within the state folder.
func (in ActInput) folder() string { return path.Join("cycles", in.name(), in.Skill) }

// ActResult is a report, a request for a change, or a conversation to be had first.
type ActResult struct {
	Run          state.Run            `json:"run"`
	Reported     *state.Reported      `json:"reported,omitempty"`
	Request      *state.ChangeRequest `json:"request,omitempty"`
	Conversation *Conversation        `json:"conversation,omitempty"`
	Next         []ChainLink          `json:"next,omitempty"`
}

// Act runs one step of one skill. Every link of a chain passes the gates again.
func (a *Activities) Act(ctx context.Context, in ActInput) (ActResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (ActResult, error) { return s.act(ctx, in) })
}

func (s *stepEnv) act(ctx context.Context, in ActInput) (ActResult, error) {
	if why := s.whyCannotRun(in.Skill, in.Number); why != "" {
		return ActResult{Run: state.Run{Result: state.Skipped, Summary: why}}, nil
	}
	if in.Skill == engine.DevCycle {
		request := &state.ChangeRequest{Change: newChangeID(), Skill: in.Skill, Action: in.Action, Domain: in.Domain}
		return ActResult{Run: state.Run{Result: state.Succeeded}, Request: request}, nil
	}
	skill, _ := s.skills.Find(in.Skill)
	if skill.NeedsSandbox() {
		if why, err := (workspace.Options{Config: s.cfg}).Refusal(ctx); err != nil || why != "" {
			return ActResult{Run: state.Run{Result: state.Skipped, Summary: why}}, err
		}
	}
	saved := s.home.Saved(in.Domain, in.Skill)
	if saved.Run == in.name() {
		return s.actResult(in, skill, saved), nil
	}
	var err error
	if in.Head == "" && skill.NeedsRepository() {
		if in.Head, err = s.defaultHead(ctx); err != nil {
			return ActResult{}, err
		}
	}
	if skill.Kind == skills.Model && in.Conversation == nil {
		return s.beginSkillConversation(ctx, in, skill)
	}
	if saved, err = s.runSkill(ctx, in, skill, saved); err != nil {
		return ActResult{}, err
	}
	err = s.home.UpdateSaved(in.Domain, in.Skill, func(current state.SkillRun) state.SkillRun {
		saved = withConclusion(saved, current)
		return saved
	})
	return s.actResult(in, skill, saved), err
}

func newChangeID() string {
	var id [4]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func (s *stepEnv) runSkill(ctx context.Context, in ActInput, skill skills.Skill, last state.SkillRun) (state.SkillRun, error) {
	var out skills.Output
	var err error
	if in.Conversation != nil {
		in.Head = in.Conversation.Work.Base
		out, err = s.reportFromConversation(in, skill)
	} else {
		out, err = s.runStep(ctx, in, skill, last)
	}
	if err == nil { // it may quote an issue or an endpoint's answer
		out.Report, err = secrets.Redacted(s.vault, out.Report)
	}
	if err != nil {
		return last, err
	}
	saved := last.With(out.Report, out.Memory)
	saved.Run = in.name()
	if len(out.Patch) == 0 {
		return saved, nil
	}
	if s.vault.HoldsAnyOf(string(out.Patch)) { // not even a patch on disk may hold one
		return last, &skills.Failure{Reason: "its edits were dropped, because they hold a secret: one of our own credentials"}
	}
	name, err := s.savePatch(in.folder(), out.Patch)
	saved.Edit = &state.Edit{
		Change: newChangeID(), Title: plain.Line(cmp.Or(out.Title, strings.TrimSuffix(skill.Description, ".")), titleBytes),
		Source: cmp.Or(out.Source, engine.EditSource+engine.Digest(git.PatchID(out.Patch))), Trusted: skill.Kind != skills.Model,
		Work: state.Version{Base: in.Head, Patch: path.Join(in.folder(), name)},
	}
	return saved, err
}

func (s *stepEnv) runStep(ctx context.Context, in ActInput, skill skills.Skill, last state.SkillRun) (skills.Output, error) {
	input := skills.Input{
		Head: in.Head, Domain: in.Domain, Lens: s.home.Lens(in.Domain), Memory: last.Memory, Issues: in.Issues,
		Now: in.StartedAt, Run: in.name(), LogPath: s.home.Path(in.folder() + ".log"), LogName: in.folder() + ".log in the state folder", Fresh: in.Fresh,
		Updates: func() (skills.UpdatesInput, error) { return s.updatesInput(skill, in.Number) },
	}
	input.Project.Config = s.cfg
	if skill.NeedsRepository() {
		var err error
		if input.Project, err = s.workspaces(ctx); err != nil {
			return skills.Output{}, err
		}
		input.Forge = s.openForge
	}
	out, err := skill.Run(ctx, input)
	if err != nil || skill.Name != engine.CheckTests || s.cfg.TestSource == config.TestsForge {
		return out, err
	}
	return withCheckout(ctx, s, workspace.Observe, []string{out.Report.Commit}, func(co checkout) (skills.Output, error) {
		err := co.addSuitesNotRun(ctx, &out.Report)
		return out, err
	})
}

// beginSkillConversation begins a model skill's conversation.
func (s *stepEnv) beginSkillConversation(ctx context.Context, in ActInput, skill skills.Skill) (ActResult, error) {
	if !skill.ReadOnly {
		if err := s.checkCommitter(ctx); err != nil {
			return ActResult{}, err
		}
	}
	conv := &Conversation{Project: s.Name, Folder: in.folder(), Skill: skill.Name, Work: state.Version{Base: in.Head}}
	brief := skill.Body
	for _, item := range s.home.Lens(in.Domain).Focus {
		if item.Applies() {
			brief += "\n\nEarlier runs found this worth watching: " + item.Item
		}
	}
	return ActResult{Conversation: conv}, s.beginConversation(ctx, conv.Folder, skills.ModelPrompt, func(int) string { return brief }, skill.ReadOnly)
}

// reportFromConversation takes the model's last reply as its report.
func (s *stepEnv) reportFromConversation(in ActInput, skill skills.Skill) (out skills.Output, err error) {
	switch progress := in.LastCall; {
	case progress.Need > 0:
		return out, fault.Finalf("%s stopped at its cap of %s or at the day's budget: raise skills.%[1]s.cost_limit_usd", skill.Name, progress.Cap)
	case progress.GiveUp != "":
		return out, &skills.Failure{Reason: progress.GiveUp}
	}
	reply, err := s.conversation(in.Conversation.Folder).Reply(in.Conversation.Cursor.Turn)
	if err != nil {
		return out, err
	}
	if out, err = skills.ParseReply(reply.Text); err == nil && !skill.ReadOnly {
		out.Patch, err = s.readPatch(in.Conversation.Folder, in.Conversation.Work.Patch)
	}
	return out, err
}

// actResult says what a saved run means for the cycle.
func (s *stepEnv) actResult(in ActInput, skill skills.Skill, saved state.SkillRun) ActResult {
	report := engine.TrimReport(saved.Report)
	result := ActResult{
		Run: state.Run{Result: state.Succeeded, Summary: report.Summary, Tests: report.Tests},
		Reported: &state.Reported{
			Domain: in.Domain, Skill: in.Skill, Report: report, Writes: skill.MayEdit(), Edit: saved.Edit,
			Cascades: engine.Cascades(s.cfg, in.Domain, saved.Report.Events),
		},
	}
	if saved.Edit != nil {
		result.Run.Summary = "made a diff: " + saved.Edit.Title
	}
	targets := engine.Chain(s.cfg, in.Domain, skill.Contract, saved.Report.Fields, in.Depth)
	if len(targets) == 0 {
		return result
	}
	usable := engine.UsableDomains(s.cfg, func(skill string) string { return s.whyCannotRun(skill, in.Number) }).Domains
	for _, target := range targets {
		result.Next = append(result.Next, ChainLink{Domain: engine.DomainOf(s.cfg, usable, target, in.Domain), Skill: target, Depth: in.Depth + 1})
	}
	return result
}
