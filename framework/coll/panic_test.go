package coll_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// panicking panics on rank 1, in one step of its life.
type panicking struct {
	step string
	env  *framework.Env
	open *atomic.Int32 // counts the instances that are opened and not closed
}

func (p *panicking) reach(step string) {
	if step == p.step && p.env.Rank() == 1 {
		panic("in " + step)
	}
}

func (p *panicking) Open(env *framework.Env) error {
	p.env = env
	p.reach("Open")
	p.open.Add(1)
	return nil
}

func (p *panicking) InitQuery() string {
	p.reach("InitQuery")
	return ""
}

func (p *panicking) Query(c *coll.Comm) (*coll.Module, error) {
	p.reach("Query")
	return &coll.Module{Priority: 1, Enable: func(coll.Table) (coll.Slots, error) {
		p.reach("Enable")
		switch name := c.Name(); {
		case strings.HasPrefix(name, "idup"):
			p.reach("Idup")
		case strings.HasPrefix(name, "shrink"):
			p.reach("Ishrink")
		case strings.Contains(name, "/"):
			p.reach("a sub-communicator")
		}
		return nil, nil
	}}, nil
}

func (p *panicking) Close() error {
	p.open.Add(-1)
	p.reach("Close")
	return nil
}

func TestAComponentsPanicIsRunsError(t *testing.T) {
	wait := func(_ *mpi.Comm, r *mpi.Request) error { return mpi.WaitAll(r) }
	for step, body := range map[string]func(*mpi.Comm) error{
		"Open": nil, "InitQuery": nil, "Query": nil, "Enable": nil, "Close": nil,
		"Idup":    func(c *mpi.Comm) error { return wait(c.Idup()) },
		"Ishrink": func(c *mpi.Comm) error { return wait(c.Ishrink()) },
		// han's levels are assembled on a goroutine of their own.
		"a sub-communicator": (*mpi.Comm).Barrier,
	} {
		if body == nil {
			body = func(*mpi.Comm) error { return nil }
		}
		for _, btl := range []string{"", "tcp"} {
			var open atomic.Int32
			err := mpi.Run(4, body, mpi.WithParam("btl", btl), mpi.WithNodes(0, 0, 1, 1), mpi.WithParam("mpi_ft_enable", fmt.Sprint(step == "Ishrink")),
				mpi.WithComponents(coll.New("panicking", func() coll.Component { return &panicking{step: step, open: &open} })))
			if !strings.Contains(fmt.Sprint(err), "panic: in "+step) || open.Load() != 0 {
				t.Errorf("%s over %q: %d instances are still open, and Run returned %v", step, btl, open.Load(), err)
			}
		}
	}
}
