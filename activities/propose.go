package activities

import (
	"cmp"
	"context"
	_ "embed"
	"strings"
	"text/template"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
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
	"quoted": func(text string) string { return plain.Fenced(plain.Clip(text, quotedBytes)) },
}).Parse(proposalText))

// Proposed is what came of proposing.
type Proposed struct {
	Head    string         `json:"head,omitempty"`
	Number  int            `json:"number,omitempty"`
	URL     string         `json:"url,omitempty"`
	Reasons []string       `json:"reasons,omitempty"`
	Ask     state.Approval `json:"ask,omitzero"`
	Refusal string         `json:"refusal,omitempty"`
}

// Propose pushes the work to the change's branch, never by force, and opens or updates its proposal.
func (a *Activities) Propose(ctx context.Context, in Step) (Proposed, error) {
	return work(ctx, a, in.Project, func(ctx context.Context, s *site) (Proposed, error) {
		c := in.Change
		if err := s.mayWrite(c.Skill); err != nil {
			return Proposed{}, err
		}
		var standing forge.ProposalStatus
		if c.Pushed.Head != "" { // a push now would bring a deleted branch back
			var err error
			if standing, _, err = s.look(ctx, c); err != nil || standing.State != forge.Open {
				return Proposed{Refusal: "the proposal was settled meanwhile"}, err
			}
		}
		return atBench(ctx, s, slotGit, []string{c.Work.Base, c.Pushed.Head}, func(b bench) (Proposed, error) {
			d, err := b.draft(ctx, in, c.Work, c.Pushed.Head)
			if err != nil {
				return Proposed{}, err
			}
			// A branch that a person has wound back would take our push, and must not get it.
			if standing.Head != c.Pushed.Head && standing.Head != d.Head {
				return Proposed{Refusal: takenOver}, nil
			}
			if leak := s.leak(d); leak != "" {
				return Proposed{Refusal: leak}, nil
			}
			question := engine.AskOfHead(&c, state.ApprovePush, d.Head,
				"Push a change to CI's own files? Pushing it runs it. "+c.Action.Title)
			if safety.TouchesCI(d.files) && !c.Allowed(question.ID) {
				return Proposed{Ask: question, Reasons: s.review(c, d)}, nil
			}
			return b.publish(ctx, in, d)
		})
	})
}

func (b bench) publish(ctx context.Context, in Step, d draft) (Proposed, error) {
	c, s := in.Change, b.site
	reasons := s.review(c, d)
	body, err := s.proposalBody(in, d, reasons)
	if err != nil {
		return Proposed{}, err
	}
	if _, err := s.clearToWrite(ctx, c.ID); err != nil {
		return Proposed{}, err
	}
	if pushed, err := b.Push(ctx, b.project.Remote, d.Head, c.Branch); err != nil || !pushed {
		return Proposed{Refusal: takenOver}, err
	}
	if _, err := s.clearToWrite(ctx, c.ID); err != nil {
		return Proposed{}, err
	}
	proposal, err := s.opened.Propose(ctx, forge.Draft{
		Branch: c.Branch, Base: d.Base, Head: d.Head, Title: plain.BreakLinks(c.Action.Title), Body: body,
		NeedsPerson: len(reasons) > 0 || s.cfg.TestSource == config.TestsForge,
	})
	return Proposed{Head: d.Head, Number: proposal.Number, URL: proposal.URL, Reasons: reasons}, err
}

// proposalFacts is what the template is filled with.
type proposalFacts struct {
	Change            state.Change
	Why               string
	Summary, FollowUp string // the model's words on its first version, and on its latest
	Files             []diff.File
	More              int
	Command           string
	ByCI              bool
	Reasons           []string
}

func (s *site) proposalBody(in Step, d draft, reasons []string) (string, error) {
	c := in.Change
	brief, _, _ := store.ReadJSON[devcycle.Brief](s.folder.Change(c.ID, store.BriefFile)) // the proposal can do without
	facts := proposalFacts{
		Change: c, Why: cmp.Or(brief.Task, brief.Evidence), Summary: s.lastWords(in),
		Files: d.files[:min(len(d.files), listedFiles)], More: max(len(d.files)-listedFiles, 0),
		Command: resolved(s.testCommand(), d.suites.Commands), ByCI: s.cfg.TestSource == config.TestsForge, Reasons: reasons,
	}
	if c.Opening != 0 && c.Opening != c.Cursor.Turn {
		in.Change.Cursor.Turn = c.Opening
		facts.Summary, facts.FollowUp = s.lastWords(in), facts.Summary
	}
	var body strings.Builder
	err := proposalTemplate.Execute(&body, facts)
	return s.vault.Redact(body.String()), err
}

// codeSpan shows a name or a command as code, unless it could end the span.
func codeSpan(text string) string {
	if text == "" || strings.ContainsAny(text, "`\n") {
		return plain.Markdown(text)
	}
	return "`" + plain.BreakLinks(text) + "`"
}
