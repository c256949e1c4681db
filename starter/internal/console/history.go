package console

import (
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

const (
	shownCycles = 100
	shownEvents = 200
	shownDays   = 30
)

type historyView struct {
	frame
	Cycles    *cycles
	Days      days
	Incidents []state.Incident // newest first
	Events    []event
}

// days is a bar for each day's spend.
type days struct {
	Bars  []dayBar
	Ticks []string // top to bottom
	From  string
	Total units.Money
}

// dayBar has its place in percent.
type dayBar struct {
	Day                 string
	Spent               units.Money
	X, Y, Width, Height string
}

func historyPage(v *request) (string, any, error) {
	entries, err := v.project.Home.Since(time.Time{}, journalKinds...)
	if err != nil {
		return "", nil, err
	}
	decisions, err := v.project.Home.Decisions(shownCycles)
	view := historyView{
		frame: v.titled("history", "History and spend"), Cycles: newCycles(v.status, v.state.Policy.Threshold, decisions),
		Days: dailySpend(entries, time.Now()), Events: events(entries, v.state, shownEvents),
	}
	for _, e := range entries {
		if e.Incident != nil {
			view.Incidents = append(view.Incidents, *e.Incident)
		}
	}
	if open := v.status.Incident; open != nil {
		view.Incidents = append(view.Incidents, *open)
	}
	slices.Reverse(view.Incidents)
	return "history", view, err
}

// dailySpend goes by UTC days, as the limit does.
func dailySpend(entries []state.Entry, now time.Time) (d days) {
	spent := map[string]units.Money{}
	for _, e := range entries {
		if e.Spend != nil {
			spent[state.Day(e.At)] += e.Spend.Amount
		}
	}
	var most units.Money
	for back := shownDays - 1; back >= 0; back-- {
		day := now.UTC().AddDate(0, 0, -back)
		bar := dayBar{Day: day.Format("2 Jan"), Spent: spent[state.Day(day)]}
		d.Bars, d.Total, most = append(d.Bars, bar), d.Total+bar.Spent, max(most, bar.Spent)
	}
	top, slot := ceiling(most.Float()), 100.0/shownDays
	for i := range d.Bars {
		bar, share := &d.Bars[i], 100*d.Bars[i].Spent.Float()/top
		bar.X, bar.Width, bar.Y, bar.Height = percent((float64(i)+0.12)*slot), percent(0.76*slot), percent(100-share), percent(share)
	}
	d.From, d.Ticks = d.Bars[0].Day, []string{units.USD(top).String(), units.USD(top / 2).String(), "$0"}
	return d
}
