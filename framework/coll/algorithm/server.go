package algorithm

import (
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// Choice is an algorithm, tuned, and the name that users know it by. The name
// labels metrics, so it comes from a fixed set. If it is empty, the algorithm's
// own is used.
type Choice struct {
	Algorithm *Algorithm
	Tuning    Tuning
	Name      string
}

func (c Choice) name() string {
	if c.Name == "" && c.Algorithm != nil {
		return c.Algorithm.name
	}
	return c.Name
}

// Chooser picks an algorithm whose preconditions hold. Its answer is cached, so
// it depends only on a's Operation, Bytes and Params and on the shape. Calls of
// one communicator's Chooser do not overlap. It runs outside the engine, must not
// communicate, and keeps neither a nor the shape's slices.
type Chooser func(a *coll.Args, shape Shape) Choice

// Server fills a component's slots with algorithms of this library or from [New],
// so that the component has only to choose. The engine polls it only while some communicator
// is served.
type Server struct {
	env     *framework.Env
	runner  schedule.Runner
	forGood sync.Once

	// Guarded by the engine.
	served      int
	stopPolling func()
}

// NewServer returns the server of the component that env belongs to. Call it
// once, from the component's Open. The server is safe for concurrent use.
func NewServer(env *framework.Env) *Server { return &Server{env: env} }

// Serve returns a slot, with all three forms, that serves any operation on c.
// Call it from Module.Enable, and call release from Module.Disable.
func (s *Server) Serve(c *coll.Comm, choose Chooser) (slot coll.Slot, release func()) {
	s.count(1)
	return s.slot(c, choose), func() { s.count(-1) }
}

// Slot is Serve for Module.Fill: it has nothing to release, and the engine polls the
// server from then on. Keep the slot for all of c's operations, so that they share
// one cache of schedules.
func (s *Server) Slot(c *coll.Comm, choose Chooser) coll.Slot {
	s.forGood.Do(func() { s.count(1) })
	return s.slot(c, choose)
}

func (s *Server) slot(c *coll.Comm, choose Chooser) coll.Slot {
	v := &served{server: s, comm: c, choose: choose}
	start := v.start
	return coll.Slot{Blocking: coll.Block(start), Nonblocking: start, Persistent: v.prepare, Algorithm: v.name}
}

// served is a server's side of one communicator.
type served struct {
	server *Server
	comm   *coll.Comm
	choose Chooser
	made   atomic.Pointer[cache]
}

// cache is made at first use, since a module above may serve every call.
func (v *served) cache() *cache {
	if made := v.made.Load(); made != nil {
		return made
	}
	return v.makeCache()
}

func (v *served) makeCache() *cache {
	v.made.CompareAndSwap(nil, &cache{comm: v.comm, choose: v.choose})
	return v.made.Load()
}

func (v *served) name(a *coll.Args) string { return v.cache().name(a) }

func (v *served) start(a *coll.Args) error {
	built, err := v.cache().lookup(a)
	if err == nil {
		v.run(a, built)
	}
	return err
}

func (v *served) prepare(a *coll.Args) (coll.Plan, error) {
	built, err := v.cache().lookup(a)
	if err != nil {
		return coll.Plan{}, err
	}
	return coll.Plan{Start: func() error {
		v.run(a, built)
		return nil
	}}, nil
}

func (v *served) run(a *coll.Args, built *cached) {
	a.SetAlgorithm(built.name)
	v.server.runner.Start(a, built.schedule)
}

// count notes that a communicator has come or gone. It does so inside the
// engine, which orders the changes.
func (s *Server) count(change int) {
	s.env.Go(func() {
		switch s.served += change; {
		case s.served == 0:
			s.stopPolling()
			s.stopPolling = nil
		case s.stopPolling == nil:
			s.stopPolling = s.env.AddPoller(s.runner.Poller())
		}
	})
}
