// Package scanhealth is the built-in skill that watches the health endpoints.
package scanhealth

import (
	_ "embed"
	"fmt"
	"math"
	"strings"

	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// Contract is the skill's SKILL.md.
//
//go:embed SKILL.md
var Contract []byte

const (
	slowMillis     = 1500
	baselineFactor = 2
	// jitterMillis keeps 2 ms against a baseline of 0.9 ms from being news.
	jitterMillis = 50
	newWeight    = 0.2
	// headroom is how far above an endpoint's usual latency its learned threshold lies.
	headroom       = 1.5
	failuresToWork = 3
)

// Memory is what one run hands to the next.
type Memory struct {
	Failures  int                `json:"consecutive_failures"`
	Baselines map[string]float64 `json:"baseline_ms,omitempty"` // by Reading.Key
}

// Judge turns readings into a report.
func Judge(readings []Reading, lens state.Lens, before Memory) (state.Report, Memory) {
	var report state.Report
	memory := Memory{Baselines: map[string]float64{}}
	var failing, keys []string
	down := 0
	for _, r := range readings {
		baseline := before.Baselines[r.Key]
		memory.Baselines[r.Key] = baseline
		if r.Failure == "" {
			memory.Baselines[r.Key] = judgeLatency(&report, r, baseline, lens)
			continue
		}
		failing, keys = append(failing, r.Name+" "+r.Failure), append(keys, r.Key)
		report.Alerts = append(report.Alerts, state.Alert{
			Severity: state.Warning, Type: "endpoint_failing", Subject: r.Key, Detail: r.Name + " " + r.Failure,
		})
		if r.Down {
			down++
		}
	}
	if down >= 2 || down > 0 && down == len(readings) {
		report.Alerts = append(report.Alerts, state.Alert{
			Severity: state.Critical, Type: "service_down",
			Detail: fmt.Sprintf("%d of %d endpoints are down: %s", down, len(readings), strings.Join(failing, "; ")),
		})
	}
	if len(failing) > 0 {
		memory.Failures = before.Failures + 1
	}
	if memory.Failures >= failuresToWork {
		report.Findings = []state.Finding{{
			Title:  "Mend the failing health check: " + failing[0],
			Detail: fmt.Sprintf("These endpoints have failed %d checks in a row:\n%s", memory.Failures, strings.Join(failing, "\n")),
			Reach:  1, Impact: 3, Confidence: 0.5, Effort: 3,
			Origin: state.Origin{Source: "health:" + engine.Digest(keys...)},
		}}
	}
	report.Summary = fmt.Sprintf("%d of %d endpoints are healthy", len(readings)-len(failing), len(readings))
	report.Fields = contracts.Fields{"consecutive_failures": contracts.Number(float64(memory.Failures))}
	return report, memory
}

// judgeLatency warns of a slow answer, proposes what to learn from it, and returns the new baseline.
func judgeLatency(report *state.Report, r Reading, baseline float64, lens state.Lens) float64 {
	millis := float64(r.Latency.Microseconds()) / 1000
	next := millis
	if baseline > 0 {
		next = (1-newWeight)*baseline + newWeight*millis
	}
	spike := baseline > 0 && millis > max(baselineFactor*baseline, baseline+jitterMillis)
	lesson := state.Lesson{Kind: state.Threshold, Item: r.Name + " latency", Value: math.Ceil(headroom * next)}
	learned, known := lens.Find(lesson.Kind, lesson.Item)
	limit := float64(slowMillis)
	if learned.Applies() {
		limit = max(limit, learned.Value)
	}
	if millis > limit || spike {
		report.Alerts = append(report.Alerts, state.Alert{
			Severity: state.Warning, Type: state.AlertSlow, Subject: r.Key,
			Detail: fmt.Sprintf("%s took %.0f ms; its baseline is %.0f ms", r.Name, millis, next),
		})
	}
	if known || millis > slowMillis {
		lesson.Confirmed = millis > slowMillis && !spike && (!known || millis <= learned.Value)
		report.Lens = append(report.Lens, lesson)
	}
	return next
}
