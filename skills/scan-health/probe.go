package scanhealth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/fault"
)

const maxBodyBytes = 64 << 10

// Reading is one endpoint's answer.
type Reading struct {
	Name    string // its URL, without what may be a credential
	Key     string // tells it from every other endpoint
	Failure string // empty when it is healthy
	Down    bool   // no answer, or a 5xx
	Latency time.Duration

	outside   bool // its host is not this machine
	unreached bool // there was no answer at all
	cutOff    bool // and the reason lies with this machine's network
}

// Probe asks every endpoint, side by side. If this machine has no network, that is a fault.Wait.
func Probe(ctx context.Context, cfg config.Config) ([]Reading, error) {
	return probeAll(ctx, cfg, fault.Offline)
}

func probeAll(ctx context.Context, cfg config.Config, offline func() bool) ([]Reading, error) {
	began := time.Now()
	readings := make([]Reading, len(cfg.HealthEndpoints))
	var probes sync.WaitGroup
	for i, endpoint := range cfg.HealthEndpoints {
		probes.Go(func() { readings[i] = probe(ctx, endpoint, cfg.HealthCheckTimeout.Duration()) })
	}
	probes.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if time.Now().Round(0).Sub(began.Round(0))-time.Since(began) > time.Second { // the monotonic clock stops in sleep
		return nil, fault.Waitf(0, "this machine slept while the endpoints were probed")
	}
	if name := unjudged(readings, offline); name != "" {
		return nil, fault.Waitf(0, "this machine has no network, so %s cannot be judged", name)
	}
	return readings, nil
}

// unjudged names an outside endpoint if none answered and the fault is this
// machine's. A VPN or a container's bridge keeps an address with the network gone,
// so the errors count as well as the interfaces.
func unjudged(readings []Reading, offline func() bool) string {
	outside := slices.DeleteFunc(slices.Clone(readings), func(r Reading) bool { return !r.outside })
	if len(outside) == 0 || slices.ContainsFunc(outside, func(r Reading) bool { return !r.unreached }) {
		return ""
	}
	if slices.ContainsFunc(outside, func(r Reading) bool { return !r.cutOff }) && !offline() {
		return ""
	}
	return outside[0].Name
}

// cutOff reports whether there was no route out, or no name server to ask.
func cutOff(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		// A server that answers with a failure was reached: the name's own servers may be what is down.
		return !lookup.IsNotFound && !strings.Contains(lookup.Err, "server misbehaving")
	}
	return errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.ENETDOWN)
}

func probe(ctx context.Context, endpoint config.Endpoint, timeout time.Duration) Reading {
	reading := Reading{Name: withoutSecrets(endpoint.URL), Key: engine.Digest(endpoint.Method, endpoint.URL)}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, endpoint.Method, endpoint.URL, nil)
	if err != nil {
		reading.Down, reading.Failure = true, "is not a URL that can be asked"
		return reading
	}
	reading.outside = !config.IsLoopback(request.URL.Hostname())
	request.Close = true // every probe pays for its connection, so latencies compare
	client := http.Client{}
	if endpoint.ExpectedStatus/100 == 3 {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	began := time.Now()
	response, err := client.Do(request)
	if err != nil {
		reading.Down, reading.Failure = true, "is down: "+cause(err, timeout)
		reading.unreached, reading.cutOff = true, cutOff(err)
		return reading
	}
	reading.Latency = time.Since(began)
	_, _ = io.CopyN(io.Discard, response.Body, maxBodyBytes)
	_ = response.Body.Close()
	status := response.StatusCode
	if status != endpoint.ExpectedStatus && (endpoint.ExpectedStatus != 0 || status/100 != 2) {
		reading.Down, reading.Failure = status >= http.StatusInternalServerError, fmt.Sprintf("answers %d", status)
	}
	return reading
}

// cause leaves out the URL, which the client puts in its errors.
func cause(err error, timeout time.Duration) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in " + timeout.String()
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return err.Error()
}

func withoutSecrets(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return "an endpoint"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}
