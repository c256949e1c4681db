package console

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// chart is lines over the cycles, in a box of 100 by 100 that the style stretches.
type chart struct {
	Lines    []series
	Ticks    []string // top to bottom
	From, To string
	Rule     string // the height of a dashed line, if there is one
}

// series is one line of a chart.
type series struct {
	Name, Hue, Last string
	Path, Area      string
}

// point is a value at the end of a cycle: the nth of the log, or one more for now.
type point struct {
	n     int
	value float64
}

// steps draws a value that holds until it next changes.
func (p *cycles) steps(points []point, top float64) string {
	var path strings.Builder
	for i, at := range points {
		x, y := 100*float64(at.n)/float64(len(p.Decisions)), height(at.value, top)
		if i == 0 {
			fmt.Fprintf(&path, "M%.2f %s", x, y)
		} else if at.value != points[i-1].value {
			fmt.Fprintf(&path, "H%.2fV%s", x, y)
		}
	}
	return path.String() + "H100"
}

func height(value, top float64) string { return fmt.Sprintf("%.2f", 100-100*value/top) }

func (p *cycles) axes(ticks ...string) chart {
	return chart{Ticks: ticks, From: fmt.Sprintf("cycle %d", p.Decisions[0].Cycle), To: "now"}
}

// Confidence charts each domain's confidence against the threshold.
func (p *cycles) Confidence() chart {
	c := p.axes("1.0", "0.5", "0")
	c.Rule = height(p.Threshold.Float(), 1)
	for _, name := range p.domains {
		var points []point
		for n, d := range p.Decisions {
			if confidence, known := d.Confidence[name]; known {
				points = append(points, point{n, confidence.Float()})
			}
		}
		if now, known := p.Status.Domains[name]; known && (len(points) > 0 || now.Runs > 0) {
			points = append(points, point{len(p.Decisions), now.Confidence.Float()})
		}
		if n := len(points); n > 0 {
			points[0].n = min(points[0].n, len(p.Decisions)-1) // a line needs some length
			c.Lines = append(c.Lines, series{Name: name, Hue: p.Hue(name), Path: p.steps(points, 1), Last: fmt.Sprintf("%.2f", points[n-1].value)})
		}
	}
	return c
}

// Spend charts the running total.
func (p *cycles) Spend() chart {
	total := p.Status.Totals.Spent
	var points []point
	for n, d := range p.Decisions {
		points, total = append(points, point{n, d.TotalSpent.Float()}), max(total, d.TotalSpent)
	}
	points = append(points, point{len(p.Decisions), total.Float()})
	top := ceiling(total.Float())
	c := p.axes(units.USD(top).String(), units.USD(top/2).String(), "$0")
	path := p.steps(points, top)
	c.Lines = []series{{Name: "spent in all", Hue: "money", Last: total.String(), Path: path, Area: path + "V100H0Z"}}
	return c
}

// ceiling returns a round amount of at least dollars, whose half is whole cents.
func ceiling(dollars float64) float64 {
	for decade := 0.01; ; decade *= 10 {
		for _, step := range []float64{2, 4, 6, 8, 10} {
			if step*decade >= dollars {
				return step * decade
			}
		}
	}
}

// lane is one domain's row of the timeline.
type lane struct {
	Name, Hue string
	Marks     []mark
}

// mark is one cycle on the timeline. Its place is in percent.
type mark struct {
	X, Width string
	Class    string
	state.Decision
}

// Timeline puts each cycle in the lane of the domain that won it.
func (p *cycles) Timeline() []lane {
	var lanes []lane
	slot := 100 / float64(max(len(p.Decisions), 1))
	for _, name := range append(slices.Clone(p.domains), "") {
		l := lane{Name: name, Hue: p.Hue(name)}
		for n, d := range p.Decisions {
			if d.Domain == name {
				l.Marks = append(l.Marks, mark{percent((float64(n) + 0.08) * slot), percent(0.84 * slot), markClass(d), d})
			}
		}
		if len(l.Marks) > 0 {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

func markClass(d state.Decision) string {
	red := slices.ContainsFunc(d.Runs, func(r state.Run) bool { return r.Tests != nil && !r.Tests.Green })
	switch {
	case red, d.Result == state.Errored, d.Result == state.TimedOut:
		return "bad"
	case d.Result != state.Succeeded, d.Main != nil && d.Main.Verdict != state.Green:
		return "hollow"
	}
	return ""
}

func percent(f float64) string { return fmt.Sprintf("%.3f%%", f) }

// scoreBar is a score, drawn against the best of its cycle.
type scoreBar struct {
	state.Score
	Width string
}

func scoreBars(scores []state.Score) []scoreBar {
	best := math.SmallestNonzeroFloat64
	for _, s := range scores {
		best = max(best, s.Total)
	}
	var bars []scoreBar
	for _, s := range scores {
		bars = append(bars, scoreBar{s, percent(100 * (max(s.Total, 0) / best))})
	}
	return bars
}
