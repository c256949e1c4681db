// Package fault names the ways in which an outside service can fail. Each
// service has one function that sorts its errors into these; any other error
// is worth a quick retry. Nothing here retries: Temporal does.
package fault

import (
	"fmt"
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
