package operator

import (
	"errors"
	"fmt"

	"github.com/ooda/ooda/agent/config"
)

// Kind says what the caller can do about an Error.
type Kind int

// The kinds.
const (
	// Failed means that the request was understood, and was refused or ended badly.
	Failed Kind = iota
	// Invalid means that the request or the config must be corrected.
	Invalid
	// Halted means that the project must be resumed first.
	Halted
	// NotNow means waiting: for the interval, the budget or a worker.
	NotNow
)

// Error is a definite answer, as opposed to a fault on the way to one. It is never retried.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of any error. A config that does not load is Invalid.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	if _, ok := errors.AsType[*config.Error](err); ok {
		return Invalid
	}
	return Failed
}
