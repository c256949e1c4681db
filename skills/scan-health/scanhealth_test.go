package scanhealth

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

var (
	healthy  = Reading{Latency: time.Millisecond}
	notFound = Reading{Failure: "answers 404"}
	down     = Reading{Failure: "answers 503", Down: true}
)

func taking(millis time.Duration) Reading { return Reading{Latency: millis * time.Millisecond} }

// watch carries memory and lens from one run to the next, as cycles do.
type watch struct {
	lens   state.Lens
	memory Memory
	report state.Report
}

// run returns the severity and type of each alert.
func (w *watch) run(readings ...Reading) (alerts []string) {
	for i := range readings {
		readings[i].Name, readings[i].Key = fmt.Sprint("endpoint", i), fmt.Sprint(i)
	}
	w.report, w.memory = Judge(readings, w.lens, w.memory)
	w.lens, _ = engine.Learn(w.lens, w.report.Lens, w.lens.Cycle+1, time.Time{})
	for _, a := range w.report.Alerts {
		alerts = append(alerts, fmt.Sprint(a.Severity, " ", a.Type))
	}
	return alerts
}

const failing, slow, critical = "warning endpoint_failing", "warning endpoint_slow", "critical service_down"

func TestSeverities(t *testing.T) {
	for i, c := range []struct {
		readings []Reading
		want     []string
	}{
		{[]Reading{healthy, taking(1500)}, nil},
		{[]Reading{taking(1501)}, []string{slow}},
		{[]Reading{notFound, notFound}, []string{failing, failing}},
		{[]Reading{down, healthy}, []string{failing}},
		{[]Reading{down}, []string{failing, critical}},
		{[]Reading{down, down, healthy}, []string{failing, failing, critical}},
	} {
		assert.Equal(t, c.want, new(watch).run(c.readings...), i)
	}
}

func TestAFailureAlertsForAsLongAsItLastsAndBecomesWorkAtTheThird(t *testing.T) {
	contract, err := contracts.Parse("scan-health", Contract)
	require.NoError(t, err)
	var w watch
	for run := 1; run <= 20; run++ {
		require.Equal(t, []string{failing}, w.run(notFound))
		assert.Equal(t, run >= 3, len(w.report.Findings) == 1, run)
		assert.Equal(t, run >= 3, contract.Triggers[0].Fires(w.report.Fields), run)
	}
	assert.Empty(t, w.run(healthy))
	assert.Empty(t, w.report.Findings)
	assert.Zero(t, w.memory.Failures)
}

func TestTwiceTheBaselineIsSlow(t *testing.T) {
	var w watch
	w.run(taking(100), taking(1))
	assert.Empty(t, w.run(taking(200), taking(9)), "a few milliseconds are only jitter")
	assert.InDelta(t, 120, w.memory.Baselines["0"], 1e-9)
	w.run(down, healthy)
	assert.Equal(t, []string{slow}, w.run(taking(241), healthy), "an outage leaves the baseline alone")
}

func TestASlowButSteadyEndpointStopsWarningUntilTheLensIsDeleted(t *testing.T) {
	var w watch
	var warned []bool
	for _, millis := range []time.Duration{2000, 2100, 1900, 2000, 2050, 2000, 2000} {
		warned = append(warned, len(w.run(taking(millis))) > 0)
	}
	assert.Equal(t, []bool{true, true, true, true, false, false, false}, warned)
	assert.Equal(t, []string{failing, critical}, w.run(down), "the lens hides no outage")
	assert.Equal(t, []string{slow}, w.run(taking(3500)), "nor a further slowdown")
	assert.Empty(t, w.run(taking(2000)))
	w.lens = state.Lens{}
	assert.Equal(t, []string{slow}, w.run(taking(2000)))
}

func TestTheLensForgetsAnEndpointThatBecameFast(t *testing.T) {
	var w watch
	for _, millis := range []time.Duration{2000, 2000, 2000, 2000, 10, 10, 10} {
		w.run(taking(millis))
	}
	assert.Empty(t, w.lens.Thresholds)
}
