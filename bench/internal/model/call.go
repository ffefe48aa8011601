// Package model predicts the time of a collective call on a cluster that is not at hand.
// It asks the components for each rank's steps, joins them in one graph, and times that
// by a discrete-event simulation with two levels.
package model

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/session"
	_ "github.com/mica-mpi/mica/mpi" // the built-in components
	"github.com/mica-mpi/mica/params"
	"github.com/mica-mpi/mica/reduce"
)

// A Call is a blocking collective, with root 0 and Sum of float64, and where it runs.
type Call struct {
	Operation coll.Operation // none of the v, w or neighbor ones
	// Bytes is as in coll.Args: the buffer, or one block.
	Bytes            int
	Nodes, RanksEach int
	RoundRobin       bool
	// Flat leaves han out.
	Flat bool
	// Settings are han's parameters.
	Settings []params.Setting
	// OneNode simulates node 0 alone, whose messages to other nodes stand in for those
	// that it gets from them. That needs [Call.Symmetric].
	OneNode bool
}

// Symmetric reports whether all nodes do alike. Tuned has one rank serve up to eight, and
// folds those beyond a power of two into others.
func (c Call) Symmetric() bool {
	return !c.Operation.Rooted() && !c.RoundRobin && c.Nodes > 8 && bits.OnesCount(uint(c.ranks())) == 1
}

func (c Call) ranks() int { return c.Nodes * c.RanksEach }

func (c Call) nodeOf(rank int) int {
	if c.RoundRobin {
		return rank % c.Nodes
	}
	return rank / c.RanksEach
}

// The components have these methods for this package alone.
type (
	recorder = interface {
		Schedule(*schedule.Schedule)
		Child(members []int, child coll.Child)
	}
	hierarchical interface {
		Describe(*coll.Comm, func(rank int) int, *coll.Args) (string, func(algorithm.Shape, recorder))
	}
	flat interface {
		Default(op coll.Operation, bytes int, shape algorithm.Shape) algorithm.Choice
	}
)

// ErrTooLarge means that a call has more steps than fit in about two gigabytes.
var ErrTooLarge = fmt.Errorf("the call has over %d steps", maxSteps)

// Graph returns the steps of all ranks.
func (c Call) Graph() (g *Graph, err error) {
	if c.OneNode && !c.Symmetric() {
		return nil, errors.New("one node cannot stand for the others")
	}
	// The session only opens the components, and gives them their parameters.
	err = session.RunGoroutines(1, session.Options{Sources: params.Sources{API: append(c.Settings, noFiles)}}, func(s *session.Session) error {
		t := &tracer{Graph: newGraph(c)}
		var han hierarchical
		for _, component := range s.Framework("coll").Components {
			switch instance := component.Instance.(type) {
			case hierarchical:
				han = instance
			case flat:
				t.tuned = instance
			}
		}
		if han == nil || t.tuned == nil {
			return errors.New("han or tuned lacks the method that describes its calls")
		}
		g = t.Graph
		return t.trace(han, s.Params.Values())
	})
	return g, errors.Unwrap(err) // which names the rank
}

var noFiles = params.Setting{Name: "mca_base_param_files", Value: "none"}

// tracer adds one rank's steps after another's.
type tracer struct {
	*Graph
	tuned flat
}

func (t *tracer) trace(han hierarchical, values *params.Values) error {
	c := t.call
	whole, everyone := c.asChild(), make([]int, c.ranks())
	for rank := range everyone {
		everyone[rank] = rank
	}
	var record func(algorithm.Shape, recorder)
	if t.Method = "flat"; !c.Flat {
		world := comm.New(comm.Services{}, comm.Layout{Local: make([]int32, c.ranks()), Params: values}, "model")
		a := &coll.Args{Operation: c.Operation, Send: whole.Send, Recv: whole.Recv, Bytes: c.Bytes, Op: reduce.Sum, Params: values}
		a.Kernel, _ = reduce.Sum.Bind(datatype.For[float64]()) // a legal pair
		t.Method, record = han.Describe((*coll.Comm)(comm.NewView[coll.Table](world, "model", nil)), c.nodeOf, a)
	}
	for _, rank := range everyone[:t.ranks] {
		if t.begin(rank); record == nil {
			t.Child(everyone, whole)
		} else {
			shape, _ := shapeOf(whole, rank, c.ranks())
			record(shape, t)
		}
		// The root has more steps than the others, so its own say nothing of theirs.
		if rank == 0 {
			t.rootSteps = len(t.steps)
		} else if rank >= min(c.RanksEach, 8) && (len(t.steps)-t.rootSteps)/rank*t.ranks > 4*maxSteps || len(t.steps) > maxSteps {
			return ErrTooLarge
		}
	}
	return t.match()
}

// asChild gives the call buffers, which are never written, and so take no memory.
func (c Call) asChild() coll.Child {
	send, recv := c.Bytes, c.Bytes
	switch c.Operation {
	case coll.Gather, coll.Allgather:
		recv *= c.ranks()
	case coll.Scatter, coll.ReduceScatterBlock:
		send *= c.ranks()
	case coll.Alltoall:
		send, recv = send*c.ranks(), recv*c.ranks()
	}
	memory := make([]byte, max(send, recv))
	return coll.Child{Operation: c.Operation, Send: datatype.Bytes(memory[:send]), Recv: datatype.Bytes(memory[:recv])}
}
