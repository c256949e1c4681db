package worker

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
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
)

const (
	healthTimeout = 3 * time.Second
	headerTimeout = 10 * time.Second
)

// Monitor serves Prometheus metrics and the health routes. With no address it serves nothing.
type Monitor struct {
	listener net.Listener
	server   http.Server
	registry *prometheus.Registry
}

// NewMonitor takes its port at once, so that a bad one stops a service before it has begun any work.
func NewMonitor(address string) (m *Monitor, err error) {
	m = &Monitor{registry: prometheus.NewRegistry()}
	if address == "" {
		return m, nil
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	m.listener, err = net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	return m, err
}

// Address is where it listens, or "".
func (m *Monitor) Address() string {
	if m.listener == nil {
		return ""
	}
	return m.listener.Addr().String()
}

// Serve begins to answer. The health routes ask Temporal through c, and /readyz asks troubles too, if that is set.
func (m *Monitor) Serve(c client.Client, log *slog.Logger, troubles func() []string) {
	if m.listener == nil {
		return
	}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	routes.Handle("GET /healthz", health(c, nil)) // one broken project is no reason to restart the rest
	routes.Handle("GET /readyz", health(c, troubles))
	m.server.Handler, m.server.ReadHeaderTimeout = routes, headerTimeout
	m.server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	go func() { _ = m.server.Serve(m.listener) }() // until Close
}

// Close stops serving, and frees the port.
func (m *Monitor) Close() {
	if m.listener != nil {
		_ = m.server.Close()
		_ = m.listener.Close() // in case it never served
	}
}

func health(c client.Client, troubles func() []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
		defer cancel()
		if _, err := c.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{}); err != nil {
			http.Error(w, "Temporal does not answer", http.StatusServiceUnavailable)
			return
		}
		if troubles != nil && len(troubles()) > 0 {
			http.Error(w, strings.Join(troubles(), "\n"), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// activityInterceptor returns an interceptor that logs and times each attempt at an activity.
func (m *Monitor) activityInterceptor(log *slog.Logger) interceptor.WorkerInterceptor {
	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "ooda_step_duration_seconds", Help: "Attempts at a step on this worker.",
		Buckets: []float64{0.1, 1, 10, 60, 300, 1800},
	}, []string{"step", "result"})
	m.registry.MustRegister(seconds)
	return &activityTimer{log: log, seconds: seconds}
}

type activityTimer struct {
	interceptor.WorkerInterceptorBase
	log     *slog.Logger
	seconds *prometheus.HistogramVec
}

func (t *activityTimer) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &timedActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, t}
}

type timedActivity struct {
	interceptor.ActivityInboundInterceptorBase
	timer *activityTimer
}

func (a *timedActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (_ any, err error) {
	info := activity.GetInfo(ctx)
	if info.IsLocalActivity { // those are quick, and run each time that a workflow wakes
		return a.Next.ExecuteActivity(ctx, in)
	}
	log, began := a.timer.log.With("step", info.ActivityType.Name, "workflow", info.WorkflowExecution.ID, "attempt", info.Attempt), time.Now()
	log.Info("Step begins")
	defer func() {
		result, took := "ok", time.Since(began)
		if err != nil {
			result, log = "error", log.With("error", err.Error())
		}
		log.Info("Step ends", "result", result, "seconds", took.Round(time.Millisecond).Seconds())
		a.timer.seconds.WithLabelValues(info.ActivityType.Name, result).Observe(took.Seconds())
	}()
	return a.Next.ExecuteActivity(ctx, in)
}
