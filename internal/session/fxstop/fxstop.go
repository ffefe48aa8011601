// Package fxstop keeps an fx application's stop time-out from counting the time that
// a rank spends waiting for other ranks, which no hook can shorten.
//
// fx has no way for a module to do that: the time-out is fixed when the application is
// built, and fx.StopTimeout is an error inside an fx.Module, where a user may put
// mpi.Module. So this package sets two private fields of the fx.App. It finds them by
// name and checks their types; in a version of fx that lacks them it changes nothing.
package fxstop

import (
	"context"
	"reflect"
	"time"

	"go.uber.org/fx"
)

// unlimited is what App.StopTimeout returns afterwards, for a caller that makes a
// context of its own from it.
const unlimited = 100 * 365 * 24 * time.Hour

// clock is the interface from which App.Run gets its contexts.
type clock interface {
	Now() time.Time
	Since(time.Time) time.Duration
	Sleep(time.Duration)
	WithTimeout(context.Context, time.Duration) (context.Context, context.CancelFunc)
}

// PauseWhile makes the stop time-out of shutdowner's application stand still while
// waiting is true. Call it from a constructor, when nothing else uses the application.
func PauseWhile(shutdowner fx.Shutdowner, waiting func() bool) {
	app := field(reflect.ValueOf(shutdowner), "app")
	timeoutField, clockField := field(app, "stopTimeout"), field(app, "clock")
	if !timeoutField.IsValid() || !clockField.IsValid() {
		return
	}
	limit, isDuration := timeoutField.Interface().(time.Duration)
	inner, isClock := clockField.Interface().(clock)
	if pausing := reflect.ValueOf(pausingClock{inner, limit, waiting}); isDuration && isClock && pausing.Type().AssignableTo(clockField.Type()) {
		clockField.Set(pausing)
		timeoutField.Set(reflect.ValueOf(unlimited))
	}
}

// field returns a settable field of the struct that pointer points to, or the zero Value.
func field(pointer reflect.Value, name string) reflect.Value {
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return reflect.Value{}
	}
	f := pointer.Elem().FieldByName(name)
	if !f.IsValid() {
		return f
	}
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}

type pausingClock struct {
	clock
	limit   time.Duration
	waiting func() bool
}

// samples is into how many parts the limit is cut. A part counts unless the rank is
// waiting at its end.
const samples = 16

func (c pausingClock) WithTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout != unlimited {
		return c.clock.WithTimeout(parent, timeout)
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		for used := 0; used < samples; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(c.limit/samples, time.Millisecond)):
			}
			if !c.waiting() {
				used++
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return expiring{ctx}, func() { cancel(nil) }
}

// expiring reports its end as a context with a deadline would.
type expiring struct{ context.Context }

func (e expiring) Err() error { return context.Cause(e.Context) }
