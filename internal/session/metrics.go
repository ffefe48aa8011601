package session

import (
	"fmt"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/diagnose/metrics"
	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
)

// meters is what a session has only when metrics are on.
type meters struct {
	waiting  *progress.Stopwatch
	exporter *metrics.Exporter
	windows  *metrics.Windows
	targets  metrics.Targets
}

// newStopwatch returns the engine's stopwatch, or nil if metrics are off.
func (s *Session) newStopwatch() *progress.Stopwatch {
	if !s.options.dryRun && (s.options.Registerer != nil || s.Reporting.MetricsAddress.Get().On()) {
		s.meters.waiting = new(progress.Stopwatch)
	}
	return s.meters.waiting
}

func (s *Session) startMetrics() (err error) {
	on := s.meters.waiting != nil
	if on || s.Reporting.SPCs.Get().Any() {
		s.Calls = new(calls.Counts)
	}
	if !on {
		return nil
	}
	s.meters.windows = new(metrics.Windows)
	collector := metrics.Collector{
		Calls: s.Calls, Collectives: new(metrics.Collectives), Windows: s.meters.windows, Read: s.read,
		Host: metrics.Hostname(), Node: s.Job.Node(s.Job.Rank),
	}
	s.dispatch.Observe = collector.Collectives.Observe
	shared := job.Shared[metrics.Job](s.Job, "metrics")
	if shared == nil {
		shared = new(metrics.Job)
	}
	if s.meters.exporter, err = metrics.Export(shared, s.Job.Rank, collector, s.options.Registerer); err != nil {
		return errs.New(errs.ErrArg, "the registry of WithRegisterer refuses the metrics: %w", err)
	}
	if param := s.Reporting.MetricsAddress; param.Get().On() {
		if err := s.serveMetrics(); err != nil {
			return errs.New(errs.ErrArg, "%s=%s (from %s): %w", param.Name(), param.Get(), param.Source(nil), err)
		}
	}
	return nil
}

func (s *Session) serveMetrics() error {
	first := s.Reporting.MetricsAddress.Get()
	rank, ranks := s.Job.OnHost()
	mine, err := first.Of(rank)
	if err != nil {
		return err
	}
	s.meters.targets.Job, s.meters.targets.Logger = s.Job, s.Logger
	if err := s.meters.exporter.Serve(mine.String(), &s.meters.targets, s.Logger); err != nil {
		return fmt.Errorf("rank %d cannot serve on its port: %w; the ranks of this node need %d free ports from %d up",
			s.Job.Rank, err, ranks, first.Port)
	}
	return nil
}

// componentRegisterer is never nil: with metrics off it keeps nothing.
func (s *Session) componentRegisterer() prometheus.Registerer {
	if s.meters.exporter == nil {
		return prometheus.WrapRegistererWith(nil, nil)
	}
	return s.meters.exporter
}

// endMetrics comes before the components close, whose collectors may read them.
func (s *Session) endMetrics() {
	if s.meters.exporter != nil {
		s.meters.exporter.End()
	}
}

// read may be called from any goroutine outside the engine, even a stopped one.
func (s *Session) read() metrics.Reading {
	now := metrics.Reading{Traffic: map[string]peer.Traffic{}, ActiveCollectives: int(s.dispatch.Started.Load())}
	s.Engine.Do(func() {
		now.Stats = s.Matcher.Stats()
		for _, t := range s.router.transports {
			now.Traffic[t.Name] = t.Traffic
		}
	})
	for _, c := range s.liveComms() {
		if c.Running() != 0 {
			now.ActiveCollectives++
		}
	}
	if s.meters.waiting != nil {
		now.Waited = s.meters.waiting.Elapsed()
	}
	return now
}

func (s *Session) dumpSPCs() {
	if r := s.Reporting; r.DumpSPCs.Get() && r.SPCs.Get().Any() && !s.options.dryRun {
		fmt.Fprint(os.Stderr, r.SPCs.Get().Dump(s.Job.Rank, s.Calls, s.read()))
	}
}
