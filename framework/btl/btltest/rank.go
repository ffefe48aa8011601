package btltest

import (
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
	"github.com/mica-mpi/mica/internal/job"
	"github.com/mica-mpi/mica/internal/opaque"
	"github.com/mica-mpi/mica/internal/peer"
	"github.com/mica-mpi/mica/internal/progress"
)

// rank is one instance of the btl. It stands in for the matching layer, as the
// instance's Receiver.
type rank struct {
	job       *testJob
	number    int
	engine    *progress.Engine
	component btl.Component // once opened
	module    *btl.Module
	asleep    atomic.Bool
	sending   bool // inside the engine: Send or Connect is running
}

func newRank(j *testJob, number int) *rank {
	return &rank{job: j, number: number, engine: progress.Start(progress.Config{Crowded: true, Goroutines: true})}
}

func (r *rank) start(launcher *job.Goroutines) error {
	place, err := job.Join(launcher.For(r.number), &launcher.Process, 0)
	if err != nil {
		return err
	}
	component, err := r.job.instance()
	if err != nil {
		return err
	}
	logger := slog.New(slog.DiscardHandler)
	// These ranks exchange bare frames, so a component's own messages are held for good.
	messenger := peer.New(peer.Config{Engine: r.engine, Size: place.Size}).Messenger(r.job.name)
	box := opaque.Of(job.Component{
		Job: place, Key: r.job.name, Engine: r.engine, AddSource: r.engine.Add, Messenger: messenger,
		Logger: logger, LoggerAt: func(int) *slog.Logger { return logger }, Registerer: prometheus.NewRegistry(),
	})
	env := (*framework.Env)(&box)
	if opener, ok := component.(framework.Opener); ok {
		if err := opener.Open(env); err != nil {
			return err
		}
	}
	r.component = component
	if r.module, err = component.Init(env, r); err != nil {
		return err
	}
	if m := r.module; m == nil || m.Reaches == nil || m.Connect == nil || m.MaxPayload < btl.MinPayload {
		return fmt.Errorf("its Module is %+v, but needs Reaches, Connect and a MaxPayload of at least %d", m, btl.MinPayload)
	}
	r.engine.Add(&progress.Source{
		Poll:   r.sendMore,
		Arm:    func(func(int, bool)) { r.asleep.Store(true) },
		Disarm: func() { r.asleep.Store(false) },
	})
	return place.ExchangeCards()
}

func (r *rank) close() error {
	if closer, ok := r.component.(io.Closer); ok {
		if err := closer.Close(); err != nil {
			return fmt.Errorf("closing rank %d: %w", r.number, err)
		}
	}
	return nil
}

func (r *rank) reaches(peer *rank) (reaches bool) {
	r.engine.Do(func() { reaches = r.module.Reaches(peer.number) })
	return reaches
}

func (r *rank) sendMore() (worked bool) {
	for _, s := range *r.job.streams.Load() {
		if s.from == r {
			worked = s.sendMore() || worked
		}
	}
	return worked
}

// incoming checks that a Receiver's method may be called, and returns the stream
// from peer, or nil after a fault.
func (r *rank) incoming(method string, peer int) *stream {
	if r.engine.TryEnter() {
		r.job.fault("rank %d: %s was called outside the engine", r.number, method)
		r.engine.Leave()
		return nil
	}
	if r.job.firstFault() != nil {
		return nil
	}
	if r.sending {
		r.job.fault("rank %d: %s was called from Send or Connect", r.number, method)
		return nil
	}
	for _, s := range *r.job.streams.Load() {
		if s.to == r && s.from.number == peer {
			return s
		}
	}
	r.job.fault("rank %d: %s names peer %d, which sent it nothing", r.number, method, peer)
	return nil
}

func (r *rank) Deliver(peer int, header *btl.Header, payload []byte) {
	if s := r.incoming("Deliver", peer); s != nil {
		if err := s.deliver(header, payload); err != nil {
			r.job.fault("%v: %w", s, err)
		}
	}
}

func (r *rank) Place(peer int, header *btl.Header, length int) []byte {
	s := r.incoming("Place", peer)
	if s == nil {
		return nil
	}
	if err := s.check(header, length); err != nil {
		r.job.fault("%v: in Place, %w", s, err)
		return nil
	}
	return s.placeFor(length)
}

func (r *rank) Fail(peer int, cause error) {
	if !r.job.stopping.Load() {
		r.job.fault("rank %d: Fail was called for rank %d, which is alive: %w", r.number, peer, cause)
	}
}
