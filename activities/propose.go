package activities

import (
	"cmp"
	"context"
	_ "embed"
	"strings"
	"text/template"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

const (
	quotedBytes = 3000
	listedFiles = 30
)

//go:embed proposal.md.tmpl
var proposalText string

var proposalTemplate = template.Must(template.New("proposal").Funcs(template.FuncMap{
	"line":   plain.Markdown,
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
		if c.Pushed.Head != "" { // a push now would bring a deleted branch back
			if _, seen, err := s.look(ctx, c); err != nil || seen.Commit != "" || seen.Closed != "" {
				return Proposed{Refusal: "the proposal was settled meanwhile"}, err
			}
		}
		return atBench(ctx, s, slotGit, []string{c.Work.Base, c.Pushed.Head}, func(b bench) (Proposed, error) {
			d, err := b.draft(ctx, in, c.Work, c.Pushed.Head)
			if err != nil {
				return Proposed{}, err
			}
			if leak := s.leak(d); leak != "" {
				return Proposed{Refusal: leak}, nil
			}
			question := engine.Ask(c.ID, state.ApprovePush, d.Head,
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
		return Proposed{Refusal: "a person has pushed to its branch"}, err
	}
	if _, err := s.clearToWrite(ctx, c.ID); err != nil {
		return Proposed{}, err
	}
	proposal, err := s.opened.Propose(ctx, forge.Draft{
		Branch: c.Branch, Base: d.Base, Head: d.Head, Title: plain.Inert(c.Action.Title), Body: body,
		NeedsPerson: len(reasons) > 0 || s.cfg.TestSource == config.TestsForge,
	})
	return Proposed{Head: d.Head, Number: proposal.Number, URL: proposal.URL, Reasons: reasons}, err
}

func (s *site) proposalBody(in Step, d draft, reasons []string) (string, error) {
	brief, _, _ := state.ReadJSON[devcycle.Brief](s.folder.Change(in.Change.ID, briefFile)) // the proposal can do without
	var body strings.Builder
	err := proposalTemplate.Execute(&body, struct {
		Change       state.Change
		Why, Summary string
		Files        []safety.FileChange
		More         int
		Command      string
		Reasons      []string
	}{
		in.Change, cmp.Or(brief.Task, brief.Evidence), s.lastWords(in),
		d.files[:min(len(d.files), listedFiles)], max(len(d.files)-listedFiles, 0), s.testCommand(), reasons,
	})
	return s.vault.Redact(body.String()), err
}
