package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"runtime"

	"go.uber.org/fx"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/internal/guard"
	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/mca"
	"github.com/mica-mpi/mica/internal/opaque"
)

// member is a component with its framework.
type member struct {
	descriptor *Descriptor
	framework  *mca.Framework
	*mca.Component
}

func (m member) String() string { return m.framework.Name + " component " + m.Name }

// lifecycle returns the application that opens the components in order and
// closes them in reverse, also after a failed start. Only its Start and Stop are
// ever called, since Run, Done and Wait install signal handlers.
func (s *Session) lifecycle() *fx.App {
	return fx.New(fx.NopLogger, fx.Invoke(func(l fx.Lifecycle) { s.appendHooks(guardedLifecycle{l, &s.startPanic}) }))
}

// guardedLifecycle recovers the panics of its hooks, which fx runs on a goroutine of its own.
type guardedLifecycle struct {
	fx.Lifecycle
	startPanic *error
}

func (l guardedLifecycle) Append(hook fx.Hook) {
	if start := hook.OnStart; start != nil {
		hook.OnStart = func(ctx context.Context) (err error) {
			if *l.startPanic = guard.Call(func() error { err = start(ctx); return nil }); *l.startPanic != nil {
				// After an error fx would stop the components, and so hang if the panic has left the engine locked.
				runtime.Goexit()
			}
			return err
		}
	}
	if stop := hook.OnStop; stop != nil {
		hook.OnStop = func(ctx context.Context) error { return guard.Call(func() error { return stop(ctx) }) }
	}
	l.Lifecycle.Append(hook)
}

func (s *Session) appendHooks(lifecycle fx.Lifecycle) {
	lifecycle.Append(fx.StartHook(s.showParams))
	lifecycle.Append(fx.StartHook(s.startMetrics))
	var held []heldBack
	for m := range s.members() {
		switch why, hook := m.framework.Exclusion(m.Component, nil), s.openAndClose(m); {
		case why == "":
			lifecycle.Append(hook)
		case m.framework.ListWrittenFor != "":
			held = append(held, heldBack{m, hook.OnStart})
			lifecycle.Append(fx.Hook{OnStop: hook.OnStop})
		default:
			s.skip(m, why)
		}
	}
	lifecycle.Append(fx.StartHook(func() error { return launcherError(s.Job.ExchangeCards()) }))
	lifecycle.Append(fx.StartHook(func(ctx context.Context) error { return s.openIfNeeded(ctx, held) }))
	lifecycle.Append(fx.StartHook(s.meters.targets.Open))
	lifecycle.Append(fx.StartHook(s.askIfReady))
	lifecycle.Append(fx.StartHook(s.createWorld))
}

func (s *Session) openAndClose(m member) fx.Hook {
	var opened bool
	return fx.Hook{
		OnStart: func(context.Context) (err error) {
			opened, err = s.openComponent(m)
			return err
		},
		OnStop: func(context.Context) error {
			s.halt(errStartFailed) // does nothing after Finalize
			if opened {
				return m.close()
			}
			return nil
		},
	}
}

var errStartFailed = errs.New(errs.ErrFinalized, "the session failed to start")

func (m member) close() error {
	if closer, ok := m.Instance.(io.Closer); ok {
		if err := closer.Close(); err != nil {
			return fmt.Errorf("closing %v: %w", m, err)
		}
	}
	return nil
}

func (s *Session) openComponent(m member) (opened bool, err error) {
	messenger := s.Peers.Messenger(m.String())
	env := s.newEnv(m, messenger)
	if opener, ok := m.Instance.(framework.Opener); ok {
		err = opener.Open(env)
	}
	if err == nil && m.descriptor.Open != nil {
		if err = m.descriptor.Open(s, m.Component, env); err != nil {
			_ = m.close() // the first error is the one to report
		}
	}
	if err == nil {
		return true, nil
	}

	s.Job.Unpublish(m.String())
	messenger.Close()
	s.skip(m, "it failed to open: "+err.Error())
	switch {
	case errors.Is(err, errors.ErrUnsupported):
	case errors.Is(err, errs.ErrArg):
		return false, fmt.Errorf("%v: %w", m, err)
	case m.framework.List.Get().AsksFor(m.Component):
		return false, errs.New(errs.ErrArg, "%v, which %s asks for, failed to open: %w", m, m.framework.Setting(nil), err)
	default:
		s.Warnings = append(s.Warnings, fmt.Sprintf("%v is skipped, since it failed to open: %v", m, err))
	}
	return false, nil
}

func (s *Session) skip(m member, why string) {
	m.Unavailable = why
	if s.Job.Rank == 0 {
		s.frameworkLogger(m.framework, 0).Info("skipped", "component", m.Name, "reason", why)
	}
}

func (s *Session) newEnv(m member, messenger job.Messenger) *framework.Env {
	box := new(opaque.Box[job.Component])
	c := box.Open()
	*c = job.Component{
		Job: s.Job, Key: m.String(), Engine: s.Engine, AddSource: s.Engine.Add, Messenger: messenger,
		Registerer: s.componentRegisterer(), Survive: s.ulfm != nil,
		LoggerAt: func(verbosity int) *slog.Logger {
			return s.frameworkLogger(m.framework, verbosity).With("component", m.Name)
		},
	}
	c.Logger = c.LoggerAt(0)
	if m.descriptor.FillsBuffers {
		c.AddSource = s.router.addSource
	}
	return (*framework.Env)(box)
}

func (s *Session) askIfReady() {
	for m := range s.members() {
		if ready := m.descriptor.Ready; ready != nil && m.Unavailable == "" {
			if why := ready(m.Component); why != "" {
				s.skip(m, why)
			}
		}
	}
}

// members yields the components that have to be opened, in order.
func (s *Session) members() iter.Seq[member] {
	return func(yield func(member) bool) {
		for _, d := range s.options.Descriptors() {
			if d.BeforeJob {
				continue
			}
			f := s.Framework(d.Name)
			for _, c := range f.Components {
				if !yield(member{&d, f, c}) {
					return
				}
			}
		}
	}
}
