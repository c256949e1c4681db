package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"syscall"

	"go.temporal.io/server/common/log/tag"
)

// logger passes on the server's complaints at debug level: most are routine,
// such as a cancelled poll, and the ones that matter reach clients as errors.
type logger struct {
	log      *slog.Logger
	stopping context.Context
}

func (logger) Debug(string, ...tag.Tag)             {}
func (logger) Info(string, ...tag.Tag)              {}
func (l logger) Warn(msg string, tags ...tag.Tag)   { l.write(slog.LevelDebug, msg, tags) }
func (l logger) Error(msg string, tags ...tag.Tag)  { l.write(slog.LevelDebug, msg, tags) }
func (l logger) DPanic(msg string, tags ...tag.Tag) { l.write(slog.LevelError, msg, tags) }
func (l logger) Panic(msg string, tags ...tag.Tag)  { l.Fatal(msg, tags...) }

// Fatal must not return, since the server cannot go on. A panic, unlike the
// usual exit, can become an error during the start.
func (l logger) Fatal(msg string, tags ...tag.Tag) {
	if l.stopping.Err() != nil {
		return // a service was stopped before it began to serve
	}
	for _, t := range tags {
		msg += fmt.Sprintf(", %s: %v", t.Key(), t.Value())
	}
	panic(fatalError(msg))
}

func (l logger) write(level slog.Level, msg string, tags []tag.Tag) {
	if l.stopping.Err() != nil || !l.log.Enabled(l.stopping, level) {
		return
	}
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.Any(t.Key(), t.Value())
	}
	l.log.LogAttrs(l.stopping, level, "temporal: "+msg, attrs...)
}

type fatalError string

func (e fatalError) Error() string { return string(e) }

// Is goes by the text, which is all that a log tag is sure to keep of an error.
func (e fatalError) Is(target error) bool {
	return target == syscall.EADDRINUSE && strings.Contains(string(e), target.Error())
}

func recoverFatal(err *error) {
	switch r := recover().(type) {
	case nil:
	case fatalError:
		*err = r
	default:
		panic(r)
	}
}
