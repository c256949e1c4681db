package worker

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
)

// fleetMetrics reads the snapshots at each scrape. So it costs Temporal nothing,
// and every worker on a queue gives the same figures.
type fleetMetrics struct{ *Fleet }

// Describe names nothing, since projects and domains come and go.
func (fleetMetrics) Describe(chan<- *prometheus.Desc) {}

func (f fleetMetrics) Collect(out chan<- prometheus.Metric) {
	served, unserved := f.list()
	samples{out: out}.gauge("folders_unserved", "Folders that this worker was given and cannot serve.", float64(unserved))
	for _, p := range served {
		m := samples{out, prometheus.Labels{"project": p.Name}}
		saved, found, _ := store.HomeOf(p.Dir).Load()
		if m.gauge("snapshot_readable", "Whether the project's other figures can be given.", oneIf(found)); found {
			m.project(engine.StatusOf(&saved, time.Now()))
		}
	}
}

type samples struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (m samples) project(s state.Status) {
	m.gauge("halted", "Whether the project is halted.", oneIf(s.Halted))
	m.gauge("paused", "Whether a broken config pauses it.", oneIf(s.Problem != ""))
	m.gauge("level", "Its level of autonomy.", float64(s.Level))
	m.gauge("next_cycle_timestamp_seconds", "When its next cycle is due.", float64(s.NextCycleAt.Unix()))
	m.gauge("spent_today_usd", "Spent or set aside since midnight UTC.", s.SpentToday.Float())
	m.gauge("daily_limit_usd", "The daily limit; 0 is none.", s.DailyLimit.Float())
	m.gauge("changes_waiting", "Changes that wait for a person.", float64(WaitingForPerson(&s)))
	m.gauge("for_you", "Things that need a person.", float64(len(s.ForYou)))
	m.gauge("main_green", "Whether the default branch is green.", oneIf(s.Main.Verdict == state.Green))
	m.gauge("alerts", "Alerts that stand.", float64(len(s.Alerts)))
	m.counter("cycles_total", "Cycles that have ended.", float64(s.CycleCount))
	m.counter("spent_usd_total", "All that it has spent.", s.Totals.Spent.Float())
	for event, n := range map[string]int{
		"proposed": s.Totals.Proposed, "merged": s.Totals.Merged, "rejected": s.Totals.Rejected, "reverted": s.Totals.Reverted,
	} {
		m.with("event", event).counter("changes_total", "Changes, by what happened to them.", float64(n))
	}
	for name, domain := range s.Domains {
		m.with("domain", name).gauge("confidence", "Confidence in a domain, from 0.1 to 1.", domain.Confidence.Float())
	}
}

func (m samples) with(label, value string) samples {
	return samples{m.out, prometheus.Labels{"project": m.labels["project"], label: value}}
}

func (m samples) gauge(name, help string, value float64) {
	m.send(prometheus.GaugeValue, name, help, value)
}

func (m samples) counter(name, help string, value float64) {
	m.send(prometheus.CounterValue, name, help, value)
}

func (m samples) send(kind prometheus.ValueType, name, help string, value float64) {
	if metric, err := prometheus.NewConstMetric(prometheus.NewDesc("ooda_"+name, help, nil, m.labels), kind, value); err == nil {
		m.out <- metric
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
