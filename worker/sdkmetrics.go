package worker

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/client"
)

// sdkLabels are the SDK's tags that are kept. Prometheus wants the same on every sample of a metric.
var sdkLabels = []string{"task_queue", "workflow_type", "activity_type", "operation", "worker_type", "poller_type", "failure_reason", "status_code"}

// sdkMetrics gives the Temporal SDK's metrics to a registry, under the names that its own exporters use.
type sdkMetrics struct {
	registry *prometheus.Registry
	vectors  *sync.Map // by name
	tags     map[string]string
}

// SDKMetrics returns the handler for a Temporal client whose metrics the monitor is to serve.
func (m *Monitor) SDKMetrics() client.MetricsHandler {
	if m.listener == nil {
		return client.MetricsNopHandler
	}
	return sdkMetrics{m.registry, new(sync.Map), map[string]string{}}
}

func (m sdkMetrics) WithTags(tags map[string]string) client.MetricsHandler {
	m.tags = maps.Clone(m.tags)
	maps.Copy(m.tags, tags)
	return m
}

func (m sdkMetrics) values() []string {
	values := make([]string, len(sdkLabels))
	for i, label := range sdkLabels {
		values[i] = m.tags[label]
	}
	return values
}

// vector returns the collector of a name, which it makes and registers at its first use.
func vector[V prometheus.Collector](m sdkMetrics, name string, create func() V) V {
	known, found := m.vectors.Load(name)
	if !found {
		if known, found = m.vectors.LoadOrStore(name, create()); !found {
			_ = m.registry.Register(known.(V)) // at worst the metric is not served
		}
	}
	return known.(V)
}

const sdkHelp = "From the Temporal SDK."

type (
	counterFunc func(int64)
	gaugeFunc   func(float64)
	timerFunc   func(time.Duration)
)

func (f counterFunc) Inc(n int64)          { f(n) }
func (f gaugeFunc) Update(value float64)   { f(value) }
func (f timerFunc) Record(d time.Duration) { f(d) }

func (m sdkMetrics) Counter(name string) client.MetricsCounter {
	name += "_total"
	counter := vector(m, name, func() *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: sdkHelp}, sdkLabels)
	}).WithLabelValues(m.values()...)
	return counterFunc(func(n int64) { counter.Add(float64(n)) })
}

func (m sdkMetrics) Gauge(name string) client.MetricsGauge {
	return gaugeFunc(vector(m, name, func() *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: sdkHelp}, sdkLabels)
	}).WithLabelValues(m.values()...).Set)
}

func (m sdkMetrics) Timer(name string) client.MetricsTimer {
	name += "_seconds"
	histogram := vector(m, name, func() *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: sdkHelp, Buckets: []float64{0.01, 0.1, 1, 10, 60, 300}}, sdkLabels)
	}).WithLabelValues(m.values()...)
	return timerFunc(func(d time.Duration) { histogram.Observe(d.Seconds()) })
}
