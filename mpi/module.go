package mpi

import (
	"context"
	"errors"

	"go.uber.org/fx"

	"github.com/mica-mpi/mica/internal/session/fxstop"
)

// Module provides a *Session and the world *Comm to an fx application, and
// finalizes the session when the application stops.
//
// Finalize waits for the slowest rank. So under App.Run, time that a stop hook spends
// waiting for other ranks does not count against fx's stop time-out, and
// App.StopTimeout reports no limit. If you call App.Stop yourself, give it a context
// that outlasts the slowest rank.
func Module(opts ...Option) fx.Option {
	start := func(lifecycle fx.Lifecycle, shutdowner fx.Shutdowner) (*Session, error) {
		s, err := Init(opts...)
		if err != nil {
			return nil, err
		}
		fxstop.PauseWhile(shutdowner, s.rank.Waiting)
		lifecycle.Append(fx.Hook{OnStop: func(context.Context) error {
			if err := s.Finalize(); !errors.Is(err, ErrFinalized) {
				return err
			}
			return nil
		}})
		return s, nil
	}
	// The invocation joins the job even if nothing asks for a communicator, since
	// the other ranks are waiting.
	return fx.Module("mpi", fx.Provide(start, (*Session).World), fx.Invoke(func(*Session) {}))
}
