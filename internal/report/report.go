// Package report renders a project's history as one HTML file that needs no
// network and runs no script. All text goes through html/template, so what
// came from outside stays text.
package report

import (
	_ "embed" // for the page and its style
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

var (
	//go:embed page.html.tmpl
	markup string
	//go:embed style.css
	style string
)

// Input is all that a report shows.
type Input struct {
	Status    state.Status
	Digest    digest.Digest
	Needs     []state.Need
	Level     string            // its number and name
	Command   string            // how to call ooda on this project
	Obstacles map[string]string // by action: why it waits
	Threshold units.Confidence  // under which a domain's actions are skipped
	Decisions []state.Decision  // oldest first
	Changes   []Change          // newest first
	Now       time.Time         // whose zone is that of every time shown
}

// page is the Input, and what the template draws from it.
type page struct {
	Input
	Style   template.CSS
	domains []string // a domain's place here gives its colour
}

// Write renders the report.
func Write(w io.Writer, in Input) error {
	p := &page{Input: in, Style: template.CSS(style), domains: slices.Sorted(maps.Keys(in.Status.Domains))}
	for _, d := range in.Decisions {
		for _, name := range append(slices.Sorted(maps.Keys(d.Confidence)), d.Domain) {
			if name != "" && !slices.Contains(p.domains, name) {
				p.domains = append(p.domains, name)
			}
		}
	}
	t, err := template.New("report").Funcs(template.FuncMap{
		"words": func(text any) string { return strings.ReplaceAll(fmt.Sprint(text), "_", " ") },
		"when":  p.when, "hue": p.hue, "bars": scoreBars, "tests": testsLine,
	}).Parse(markup)
	if err != nil {
		return err
	}
	var html strings.Builder
	if err := t.Execute(&html, p); err != nil {
		return err
	}
	_, err = io.WriteString(w, plain.Text(html.String())) // a browser obeys direction marks, and `cat` obeys escapes
	return err
}

// hues is how many colours the style has for domains.
const hues = 6

func (p *page) hue(domain string) string {
	if at := slices.Index(p.domains, domain); at >= 0 {
		return fmt.Sprintf("h%d", at%hues)
	}
	return "none"
}

func (p *page) when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(p.Now.Location()).Format("2 Jan 15:04")
}

func testsLine(t *state.Tests) string {
	switch {
	case t.Counted:
		return fmt.Sprintf("%d passed, %d failed", t.Passed, t.Failed) + t.ChecksNote()
	case t.Green:
		return "tests green"
	}
	return "tests red" + t.ChecksNote()
}

// tile is one headline figure.
type tile struct{ Name, Value, Note string }

// Tiles are the figures over the project's whole life.
func (p *page) Tiles() []tile {
	s, totals := p.Status, p.Status.Totals
	cycles := tile{"Cycles", fmt.Sprint(s.CycleCount), "the next is due now"}
	if wait := s.NextCycleAt.Sub(p.Now); s.Halted {
		cycles.Note = "halted"
	} else if wait > 0 {
		cycles.Note = "the next in " + engine.FormatDuration(wait)
	}
	rate, cost := tile{"Merge rate", "–", "no change has had its answer"}, tile{"Cost per merged change", "–", totals.Spent.String() + " spent in all"}
	if answered := totals.Merged + totals.Rejected; answered > 0 {
		rate.Value = fmt.Sprintf("%.0f%%", 100*float64(totals.Merged)/float64(answered))
		rate.Note = fmt.Sprintf("%d merged, %d rejected", totals.Merged, totals.Rejected)
	}
	if totals.Reverted > 0 {
		rate.Note += fmt.Sprintf(", %d reverted", totals.Reverted)
	}
	if totals.Merged > 0 {
		cost.Value = (totals.Spent / units.Money(totals.Merged)).String()
	}
	today := tile{"Spent today", s.SpentToday.String(), "of " + s.DailyLimit.String()}
	if s.DailyLimit == 0 {
		today.Note = "with no daily limit"
	}
	return []tile{cycles, rate, cost, today}
}

// Step gives a need's text with the commands as the reader must type them.
func (p *page) Step(need state.Need) string {
	return strings.ReplaceAll(need.Text, "`ooda ", "`"+p.Command+" ")
}

// Queue lists the actions that have yet to be worked on.
func (p *page) Queue() []state.Action {
	return slices.DeleteFunc(slices.Clone(p.Status.Actions), func(a state.Action) bool { return a.Status != state.Pending })
}

// Latest lists the decisions, newest first.
func (p *page) Latest() []state.Decision {
	latest := slices.Clone(p.Decisions)
	slices.Reverse(latest)
	return latest
}
