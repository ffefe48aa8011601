package session

import (
	"context"
	"log/slog"
	"math"
	"os"

	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/params"
)

// Verbosities, in Open MPI's scale, from which more is logged.
const (
	infoVerbosity  = 10
	debugVerbosity = 60
)

// loggerAt returns a logger for a verbosity. A verbosity is asked for by name,
// so it overrides the level of the application's own handler.
func (s *Session) loggerAt(verbosity func() int) *slog.Logger {
	handler := defaultHandler
	if s.options.Logger != nil {
		handler = s.options.Logger.Handler()
	}
	logger := slog.New(verboseHandler{handler, verbosity})
	if s.launcher == nil {
		return logger
	}
	return logger.With("rank", s.launcher.Rank())
}

// frameworkLogger follows the framework's verbosity as SetParam changes it.
func (s *Session) frameworkLogger(f *mca.Framework, ownVerbosity int) *slog.Logger {
	verbosity := f.Verbose.Get
	if ownVerbosity > 0 {
		verbosity = func() int { return max(f.Verbose.Get(), ownVerbosity) }
	}
	return s.loggerAt(verbosity).With("framework", f.Name)
}

// selectionLogger has the verbosity of one selection's parameters, its Info included.
func (s *Session) selectionLogger(f *mca.Framework, values *params.Values) *slog.Logger {
	key := selectionLoggerKey{f, f.Verbose.In(values)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.selectionLoggers[key] == nil {
		if s.selectionLoggers == nil {
			s.selectionLoggers = map[selectionLoggerKey]*slog.Logger{}
		}
		s.selectionLoggers[key] = s.loggerAt(func() int { return key.verbosity }).With("framework", f.Name)
	}
	return s.selectionLoggers[key]
}

type selectionLoggerKey struct {
	framework *mca.Framework
	verbosity int
}

var defaultHandler slog.Handler = slog.NewTextHandler(stderr{}, &slog.HandlerOptions{
	Level: slog.Level(math.MinInt),
	ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	},
})

// stderr writes to whatever os.Stderr is at the time.
type stderr struct{}

func (stderr) Write(line []byte) (int, error) { return os.Stderr.Write(line) }

type verboseHandler struct {
	slog.Handler
	verbosity func() int
}

func (h verboseHandler) Enabled(ctx context.Context, level slog.Level) bool {
	switch {
	case level >= slog.LevelWarn:
		return h.verbosity() >= 0 && h.Handler.Enabled(ctx, level)
	case level >= slog.LevelInfo:
		return h.verbosity() >= infoVerbosity
	default:
		return h.verbosity() >= debugVerbosity
	}
}

func (h verboseHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return verboseHandler{h.Handler.WithAttrs(attrs), h.verbosity}
}

func (h verboseHandler) WithGroup(name string) slog.Handler {
	return verboseHandler{h.Handler.WithGroup(name), h.verbosity}
}

// logWarnings prints the start-up warnings, once for the job.
func (s *Session) logWarnings() {
	if s.launcher.Rank() == 0 {
		for _, warning := range s.Warnings {
			s.Logger.Warn(warning)
		}
	}
}
