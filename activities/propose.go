package activities

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/store"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

const (
	quotedBytes = 3000
	listedFiles = 30
	takenOver   = "a person has pushed to its branch"
)

//go:embed proposal.md.tmpl
var proposalText string

var proposalTemplate = template.Must(template.New("proposal").Funcs(template.FuncMap{
	"line":   plain.Markdown,
	"code":   codeSpan,
	"fenced": plain.Fenced,
	"quoted": func(text string) string { return plain.Fenced(plain.Clip(text, quotedBytes)) },
}).Parse(proposalText))

// ProposeResult is what came of proposing.
type ProposeResult struct {
	Head    string         `json:"head,omitempty"`
	Subject string         `json:"subject,omitempty"`
	Forge   string         `json:"forge,omitempty"`
	Target  string         `json:"target,omitempty"`
	Number  int            `json:"number,omitempty"`
	URL     string         `json:"url,omitempty"`
	Reasons []string       `json:"reasons,omitempty"`
	Ask     state.Approval `json:"ask,omitzero"`
	Refusal string         `json:"refusal,omitempty"`
}

// Propose pushes the work to the change's branch, never by force, and opens or updates its proposal.
func (a *Activities) Propose(ctx context.Context, in StepInput) (ProposeResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (ProposeResult, error) {
		c := in.Change
		if refusal := cmp.Or(s.unaccepted, engine.MayPropose(s.cfg, &c)); refusal != "" {
			return ProposeResult{}, fault.Finalf("%s", refusal)
		}
		var status forge.ProposalStatus
		if c.Pushed.Head != "" { // a push now would bring a deleted branch back
			var err error
			if status, _, err = s.proposalStatus(ctx, c); err != nil || status.State != forge.Open {
				return ProposeResult{Refusal: "the proposal was settled meanwhile"}, err
			}
		}
		return withCheckout(ctx, s, slotGit, []string{c.Work.Base, c.Pushed.Head}, func(co checkout) (ProposeResult, error) {
			d, err := co.makeDraft(ctx, in, c.Work, c.Pushed.Head)
			if err == nil {
				d.Head, err = co.sign(ctx, c.ID, d.Head)
			}
			if err != nil {
				return ProposeResult{}, err
			}
			// A branch that a person has wound back would take our push, and must not get it.
			if status.Head != c.Pushed.Head && status.Head != d.Head {
				return ProposeResult{Refusal: takenOver}, nil
			}
			if leak := s.blockReason(d); leak != "" {
				return ProposeResult{Refusal: leak}, nil
			}
			question := engine.AskOfHead(&c, state.ApprovePush, d.Head,
				"Push a change to CI's own files? Pushing it runs it. "+cmp.Or(d.message.Subject, c.Action.Title))
			if safety.TouchesCI(d.files) && !c.Allowed(question.ID) {
				return ProposeResult{Ask: question, Reasons: s.reviewReasons(c, d)}, nil
			}
			return co.publish(ctx, in, d)
		})
	})
}

func (co checkout) publish(ctx context.Context, in StepInput, d draft) (ProposeResult, error) {
	c, s := in.Change, co.env
	reasons := s.reviewReasons(c, d)
	body, err := s.proposalBody(in, d, reasons)
	if err != nil {
		return ProposeResult{}, err
	}
	if _, err := s.checkBeforeWrite(ctx, c.ID); err != nil {
		return ProposeResult{}, err
	}
	if pushed, err := co.Push(ctx, co.project.Remote, d.Head, c.Branch); err != nil || !pushed {
		return ProposeResult{Refusal: takenOver}, err
	}
	if _, err := s.checkBeforeWrite(ctx, c.ID); err != nil {
		return ProposeResult{}, err
	}
	title, _ := commitText(c, d.message)
	proposal, err := s.openForge.Propose(ctx, forge.Draft{
		Branch: c.Branch, Base: d.Base, Head: d.Head, Title: title, Body: body,
		NeedsPerson: len(reasons) > 0 || s.cfg.TestSource == config.TestsForge,
	})
	return ProposeResult{
		Head: d.Head, Subject: d.message.Subject, Forge: s.openForge.Name(), Target: cmp.Or(c.Target, proposal.Target),
		Number: proposal.Number, URL: proposal.URL, Reasons: reasons,
	}, err
}

// proposalFacts is what the template is filled with.
type proposalFacts struct {
	Change         state.Change
	Why            string
	Explanation    string // the author's
	Files          []diff.File
	More           int
	Commands       []string
	ByCI           bool
	Reasons, Notes []string
}

func (s *stepEnv) proposalBody(in StepInput, d draft, reasons []string) (string, error) {
	c := in.Change
	brief, _, _ := store.ReadJSON[devcycle.Brief](s.home.Change(c.ID, store.BriefFile)) // the proposal can do without
	facts := proposalFacts{
		Change: c, Why: cmp.Or(brief.Task, brief.Evidence), Explanation: d.message.CommitBody(),
		Files: d.files[:min(len(d.files), listedFiles)], More: max(len(d.files)-listedFiles, 0),
		Commands: s.commandsRun(d), ByCI: s.cfg.TestSource == config.TestsForge, Reasons: reasons,
	}
	facts.Notes = s.notes(in, d.files)
	if err := store.WriteJSON(s.home.Change(c.ID, store.NotesFile), facts.Notes); err != nil { // for `show`
		return "", err
	}
	var body strings.Builder
	err := proposalTemplate.Execute(&body, facts)
	return s.vault.Redact(body.String()), err
}

// commandsRun lists the test command, if there is one, and the checks.
func (s *stepEnv) commandsRun(d draft) []string {
	return slices.DeleteFunc(append([]string{resolved(s.testCommand(), d.suites.Commands)}, s.cfg.LocalChecks()...), func(command string) bool { return command == "" })
}

// codeSpan shows a name or a command as code, unless it could end the span.
func codeSpan(text string) string {
	if text == "" || strings.ContainsAny(text, "`\n") {
		return plain.Markdown(text)
	}
	return "`" + plain.BreakLinks(text) + "`"
}
