package starter

import (
	"context"
	"log/slog"
	"os"
	"strings"
)

// logLevel is OODA_LOG (debug, info, warn or error), or else the given level.
func logLevel(otherwise slog.Level) slog.Level {
	var level slog.Level
	if level.UnmarshalText([]byte(os.Getenv("OODA_LOG"))) != nil {
		return otherwise
	}
	return level
}

// logger is for commands that a person watches: it shows only what is really wrong.
func (a *app) logger() *slog.Logger {
	return slog.New(quietActivityErrors{slog.NewTextHandler(a.err, &slog.HandlerOptions{Level: logLevel(slog.LevelError)})})
}

// serviceLogger is for commands that a machine watches.
func (a *app) serviceLogger() *slog.Logger {
	return slog.New(quietActivityErrors{slog.NewJSONHandler(a.err, &slog.HandlerOptions{Level: logLevel(slog.LevelInfo)})})
}

// quietActivityErrors lowers the SDK's report of every activity error to information. A halt
// or an outage is not a fault, and the status says what came of the others.
type quietActivityErrors struct{ slog.Handler }

func (c quietActivityErrors) Handle(ctx context.Context, r slog.Record) error {
	if strings.HasSuffix(r.Message, "Activity error.") {
		r.Level = slog.LevelInfo
	}
	if !c.Enabled(ctx, r.Level) {
		return nil
	}
	return c.Handler.Handle(ctx, r)
}

func (c quietActivityErrors) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quietActivityErrors{c.Handler.WithAttrs(attrs)}
}
