// Package relay is a coll component with one algorithm, a blocking allreduce.
// Segments pass up the line of ranks, each of which adds its own operand on the
// right, and the last rank's results pass back down.
//
// Needs: an intracommunicator of two ranks or more. The operator need not commute.
// Cost:  2(p + s - 2) message times for p ranks and s segments. Scratch one segment.
package relay

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/params"
)

func init() {
	coll.Register("relay", func() coll.Component { return new(component) })
}

type component struct {
	priority, segmentBytes *params.Param[int]
	segments               prometheus.Counter
}

func (c *component) RegisterParams(r *params.Registrar) {
	c.priority = r.Int(params.Spec{
		Name: "priority", Level: 2, Scope: params.AllEq,
		Help: "The highest priority serves allreduce; a negative one declines.",
	}, 50, math.MinInt, 100)
	c.segmentBytes = r.Size(params.Spec{
		Name: "segment_bytes", Level: 2, Scope: params.AllEq,
		Help: "How much data passes from rank to rank at a time.",
	}, 64<<10, 1, 1<<30)
}

func (c *component) Open(env *framework.Env) error {
	c.segments = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "relay_segments_total", Help: "Segments that the relay allreduce has reduced.",
	})
	return env.Registerer().Register(c.segments)
}

func (c *component) Query(comm *coll.Comm) (*coll.Module, error) {
	if comm.IsInter() || comm.Size() < 2 {
		return &coll.Module{Declined: "it needs an intracommunicator of two ranks or more"}, nil
	}
	enable := func(coll.Table) (coll.Slots, error) {
		l := &line{component: c, rank: comm.Rank(), last: comm.Size() - 1}
		return coll.Slots{coll.Allreduce: {Blocking: l.allreduce}}, nil
	}
	return &coll.Module{Priority: c.priority.In(comm.Params()), Enable: enable}, nil
}

// line is the module of one communicator. Blocking calls on it never overlap, so
// they can share the scratch.
type line struct {
	*component
	rank, last int
	scratch    []byte
}

const tagUp, tagDown = 0, 1

func (l *line) allreduce(a *coll.Args) error {
	a.SetAlgorithm("line")
	own, result := a.Send.Span(), a.Recv.Span()
	if a.InPlace {
		own = result
	}
	// Ranks may use different datatypes, but agree on bytes and on the operator's element.
	element := a.Kernel.ElementBytes()
	step := max(l.segmentBytes.In(a.Params)/element, 1) * element
	for at := 0; at < a.Bytes; at += step {
		if err := l.up(a, own.Slice(at, step), result.Slice(at, step)); err != nil {
			return err
		}
		l.segments.Inc()
	}
	for at := 0; at < a.Bytes; at += step {
		if err := l.down(a, result.Slice(at, step)); err != nil {
			return err
		}
	}
	return nil
}

func (l *line) up(a *coll.Args, own, partial datatype.Span) error {
	if l.rank == 0 {
		return a.SendTo(1, tagUp, own)
	}
	if len(l.scratch) < own.Bytes {
		l.scratch = make([]byte, own.Bytes)
	}
	lower := datatype.Bytes(l.scratch[:own.Bytes]).Span()
	if err := a.RecvFrom(l.rank-1, tagUp, lower); err != nil {
		return err
	}
	if err := a.Kernel.ApplySpans(partial, lower, own); err != nil || l.rank == l.last {
		return err
	}
	return a.SendTo(l.rank+1, tagUp, partial)
}

func (l *line) down(a *coll.Args, result datatype.Span) error {
	if l.rank < l.last {
		if err := a.RecvFrom(l.rank+1, tagDown, result); err != nil || l.rank == 0 {
			return err
		}
	}
	return a.SendTo(l.rank-1, tagDown, result)
}
