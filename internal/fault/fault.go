// Package fault names the ways in which an outside service can fail. Each
// service has one function that sorts its errors into these; any other error
// is worth a quick retry. Nothing here retries: Temporal does.
package fault

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"
)

// Wait is an outage, a lost network or a rate limit: nobody's failure, and it
// passes by itself.
type Wait struct {
	Reason string
	After  time.Duration // the least the service asked us to wait; 0 if it did not say
}

func (w *Wait) Error() string { return w.Reason }

// Waitf returns a Wait.
func Waitf(after time.Duration, format string, args ...any) error {
	return &Wait{Reason: fmt.Sprintf(format, args...), After: after}
}

// Final is a failure that no retry mends, such as a missing key or permission.
// Reason names the cause and the remedy.
type Final struct{ Reason string }

func (f *Final) Error() string { return f.Reason }

// Finalf returns a Final.
func Finalf(format string, args ...any) error {
	return &Final{Reason: fmt.Sprintf(format, args...)}
}

// RetryAfter returns the wait that a reply's Retry-After header asks for: from a second to a day, or 0 with no such header.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseFloat(value, 64)
	if at, notDate := http.ParseTime(value); notDate == nil {
		seconds = at.Sub(ServerTime(header)).Seconds()
	} else if err != nil || math.IsNaN(seconds) {
		return 0
	}
	return time.Duration(min(max(seconds, 1), 24*60*60) * float64(time.Second))
}

// ServerTime returns the time of a reply by the server's clock, or by ours if it does not say.
func ServerTime(header http.Header) time.Time {
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return now
	}
	return time.Now()
}

// Offline reports whether no interface has an address that leads anywhere. It sends nothing.
func Offline() bool {
	interfaces, err := net.Interfaces()
	if err != nil {
		return false
	}
	for _, face := range interfaces {
		addresses, _ := face.Addrs()
		for _, address := range addresses {
			if ip, ok := address.(*net.IPNet); ok && face.Flags&net.FlagRunning != 0 && ip.IP.IsGlobalUnicast() {
				return false
			}
		}
	}
	return true
}
