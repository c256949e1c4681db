// Package digest sums up a stretch of a project's journal.
package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// Kinds are those of the journal's entries that a digest reads.
var Kinds = []string{"cycle", "incident", "outcome", "spend"}

// Digest says whether the default branch is green, how long it was red and why, what was done and what it cost.
type Digest struct {
	Since      time.Time            `json:"since"`
	Until      time.Time            `json:"until"`
	Main       state.Main           `json:"main"`
	RedSeconds int                  `json:"red_seconds"`
	Incidents  []state.Incident     `json:"incidents"`         // oldest first; the last may not have ended
	Changes    []state.ChangeStatus `json:"changes"`           // that have ended, each as it stands now
	Updates    *state.Updates       `json:"updates,omitempty"` // as they stand now
	Cycles     int                  `json:"cycles"`
	Spent      units.Money          `json:"spent_usd"`

	judged bool // a head was found green or red in that time
}

// Of sums up entries, oldest first, from since to until. open is the incident that has not ended, if any.
func Of(entries []state.Entry, main state.Main, open *state.Incident, since, until time.Time) Digest {
	d := Digest{Since: since, Until: until, Main: main, Incidents: []state.Incident{}, Changes: []state.ChangeStatus{}}
	d.judged = main.Verdict != state.Unknown
	for _, e := range entries {
		switch {
		case e.At.Before(since):
		case e.Incident != nil && !e.Incident.Start.After(until): // a digest that is sent late may find it ended
			d.Incidents = append(d.Incidents, *e.Incident)
		case e.At.After(until):
		case e.Cycle != nil:
			d.Cycles++
			d.judged = d.judged || e.Cycle.Main != nil && e.Cycle.Main.Verdict != state.Unknown
		case e.Spend != nil:
			d.Spent += e.Spend.Amount
		case e.Outcome != nil:
			if earlier := state.Find(d.Changes, func(c state.ChangeStatus) bool { return c.ID == e.Outcome.ID }); earlier != nil {
				earlier.Status = e.Outcome.Status
			} else {
				d.Changes = append(d.Changes, *e.Outcome)
			}
		}
	}
	if open != nil && !open.Start.After(until) && !slices.ContainsFunc(d.Incidents, func(i state.Incident) bool { return i.Start.Equal(open.Start) }) {
		d.Incidents = append(d.Incidents, *open)
	}
	var red time.Duration
	for _, i := range d.Incidents {
		end := slices.MinFunc([]time.Time{cmp.Or(i.End, until), until}, time.Time.Compare)
		red += end.Sub(slices.MaxFunc([]time.Time{i.Start, since}, time.Time.Compare))
	}
	d.RedSeconds = int(red.Round(time.Second).Seconds())
	return d
}

// Red says for how long the default branch was red.
func (d Digest) Red() string {
	switch {
	case len(d.Incidents) == 0 && d.judged:
		return "never"
	case len(d.Incidents) == 0:
		return "not known, as no test run judged it"
	}
	return fmt.Sprintf("for %s, in %s", engine.FormatDuration(time.Duration(d.RedSeconds)*time.Second), plain.Count(len(d.Incidents), "incident"))
}

// Why gives a line for each incident.
func (d Digest) Why() (lines []string) {
	for _, i := range d.Incidents {
		lines = append(lines, Story(i))
	}
	return lines
}

// Story tells an incident in a line.
func Story(i state.Incident) string {
	line := cmp.Or(plain.List(i.Tests, engine.TitleBytes), "The tests") + " failed"
	if len(i.Blames) > 0 {
		line += fmt.Sprintf(" (%s: %s)", i.Blames[0].Kind, i.Blames[0])
	} else if len(i.Releases) > 0 {
		line += fmt.Sprintf(" (upstream: %s)", i.Releases[0])
	}
	switch {
	case i.End.IsZero():
		return line + ", and that is not mended yet"
	case i.Remedy != "":
		return line + ", mended by " + i.Remedy
	}
	return line
}

// Done counts the cycles, and the changes by how they ended.
func (d Digest) Done() string {
	counts, order := map[string]int{}, []string{}
	for _, c := range d.Changes {
		if counts[c.Status]++; counts[c.Status] == 1 {
			order = append(order, c.Status)
		}
	}
	parts := []string{plain.Count(d.Cycles, "cycle")}
	for _, status := range order {
		parts = append(parts, plain.Count(counts[status], "change")+" "+status)
	}
	return strings.Join(parts, ", ")
}

// whyBytes leaves a chat message room for what waits.
const whyBytes = 450

// String is the digest as a message.
func (d Digest) String() string {
	lines := []string{"The default branch is " + plain.Line(d.Main.String(), engine.TitleBytes)}
	switch lead := "In the last " + engine.FormatDuration(d.Until.Sub(d.Since)); {
	case len(d.Incidents) > 0:
		lines = append(lines, fmt.Sprintf("%s it was red %s.", lead, d.Red()), plain.Clip(strings.Join(d.Why(), "\n"), whyBytes))
	case d.judged:
		lines = append(lines, lead+" it was never red.")
	default:
		lines = append(lines, lead+" no test run judged it.")
	}
	if u := d.Updates; u != nil {
		lines = append(lines, plain.Clip(strings.Join(append([]string{"Dependencies: " + u.Summary() + "."}, u.Lines()...), "\n"), whyBytes))
	}
	return strings.Join(append(lines, "Done: "+d.Done()+".", fmt.Sprintf("Cost: %s.", d.Spent)), "\n")
}
