package console

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// hues is how many colours the style has for domains.
const hues = 6

// cycles is the figures, charts and decisions that the report and the history share.
type cycles struct {
	Status    state.Status
	Threshold units.Confidence // under which a domain's actions are skipped
	Decisions []state.Decision // oldest first
	domains   []string         // a domain's place here gives its colour
}

func newCycles(status state.Status, threshold units.Confidence, decisions []state.Decision) *cycles {
	p := &cycles{status, threshold, decisions, slices.Sorted(maps.Keys(status.Domains))}
	for _, d := range decisions {
		for _, name := range append(slices.Sorted(maps.Keys(d.Confidence)), d.Domain) {
			if name != "" && !slices.Contains(p.domains, name) {
				p.domains = append(p.domains, name)
			}
		}
	}
	return p
}

// Hue is the class that gives a domain its colour.
func (p *cycles) Hue(domain string) string {
	if at := slices.Index(p.domains, domain); at >= 0 {
		return fmt.Sprintf("h%d", at%hues)
	}
	return "none"
}

// tile is one headline figure.
type tile struct{ Name, Value, Note string }

// Tiles are the figures over the project's whole life.
func (p *cycles) Tiles() []tile {
	s, totals := p.Status, p.Status.Totals
	count := tile{"Cycles", fmt.Sprint(s.CycleCount), "the next is due now"}
	if wait := time.Until(s.NextCycleAt); s.Halted {
		count.Note = "halted"
	} else if wait > 0 {
		count.Note = "the next in " + engine.FormatDuration(wait)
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
	today := tile{"Spent today", s.Booked().String(), "of " + s.DailyLimit.String()}
	if s.DailyLimit == 0 {
		today.Note = "with no daily limit"
	}
	return []tile{count, rate, cost, today}
}

// Latest lists the decisions, newest first.
func (p *cycles) Latest() []state.Decision {
	latest := slices.Clone(p.Decisions)
	slices.Reverse(latest)
	return latest
}
