package starter

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/worker"
)

const healthTimeout = 3 * time.Second

func metricsFlag(command *cobra.Command) *string {
	return command.Flags().String("metrics", "", "serve /metrics and /healthz at `[HOST:]PORT`; HOST is 127.0.0.1 unless given")
}

// monitor serves Prometheus metrics and a health route. With no address it serves nothing.
type monitor struct {
	listener net.Listener
	server   http.Server
	registry *prometheus.Registry
}

// newMonitor takes its port at once, so that a bad one stops a service before it has begun any work.
func newMonitor(address string) (m *monitor, err error) {
	m = &monitor{registry: prometheus.NewRegistry()}
	if address == "" {
		return m, nil
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		m.listener, err = net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	}
	if err != nil {
		return nil, exitf(exitUsage, "--metrics needs a free PORT or HOST:PORT: %v", err)
	}
	return m, nil
}

func (m *monitor) address() string {
	if m.listener == nil {
		return ""
	}
	return m.listener.Addr().String()
}

// serve begins to answer. A server has no fleet.
func (m *monitor) serve(c client.Client, f *fleet, log *slog.Logger) {
	if m.listener == nil {
		return
	}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if f != nil {
		m.registry.MustRegister(fleetMetrics{f})
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	routes.Handle("GET /healthz", health(c))
	m.server.Handler, m.server.ReadHeaderTimeout = routes, dialTimeout
	m.server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	go func() { _ = m.server.Serve(m.listener) }() // until close
}

func (m *monitor) close() {
	if m.listener != nil {
		_ = m.server.Close()
		_ = m.listener.Close() // in case it never served
	}
}

// health asks only whether Temporal answers: one broken project is no reason to restart the rest.
func health(c client.Client) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
		defer cancel()
		if _, err := c.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{}); err != nil {
			http.Error(w, "Temporal does not answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// steps returns the observer that logs and times what a worker does.
func (m *monitor) steps(log *slog.Logger) worker.Observer {
	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "ooda_step_duration_seconds", Help: "Attempts at a step on this worker.",
		Buckets: []float64{0.1, 1, 10, 60, 300, 1800},
	}, []string{"step", "result"})
	m.registry.MustRegister(seconds)
	return func(step worker.Step) func(time.Duration, error) {
		log := log.With("step", step.Name, "workflow", step.Workflow, "attempt", step.Attempt)
		log.Info("Step begins")
		return func(took time.Duration, err error) {
			result := "ok"
			if err != nil {
				result, log = "error", log.With("error", err.Error())
			}
			log.Info("Step ends", "result", result, "seconds", took.Round(time.Millisecond).Seconds())
			seconds.WithLabelValues(step.Name, result).Observe(took.Seconds())
		}
	}
}
