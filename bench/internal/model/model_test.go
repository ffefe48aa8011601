package model

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
	"github.com/mica-mpi/mica/params"
)

var operations = []coll.Operation{
	coll.Barrier, coll.Bcast, coll.Reduce, coll.Allreduce, coll.Allgather, coll.ReduceScatterBlock, coll.Gather, coll.Scatter, coll.Alltoall,
}

var machine = Machine{
	Within:   Level{Latency: 1e-7, Overhead: 1e-7, Byte: 1e-10, EagerBytes: 8 << 10},
	Across:   Level{Latency: 2e-5, Overhead: 3e-6, Byte: 3e-10, EagerBytes: 64 << 10},
	LinkByte: 1e-9, CopyByte: 1e-10, ReduceByte: 1e-10,
}

func predict(t *testing.T, c Call, m Machine) (*Graph, float64) {
	t.Helper()
	g, err := c.Graph()
	if err != nil {
		t.Fatalf("%+v: %v", c, err)
	}
	seconds, err := g.Time(m)
	if err != nil {
		t.Fatalf("%+v: %v", c, err)
	}
	return g, seconds
}

func TestTimesWorkedOutByHand(t *testing.T) {
	eager := Level{Latency: 100, EagerBytes: 1 << 20}
	for name, tc := range map[string]struct {
		call    Call
		machine Machine
		want    float64
	}{
		"one message":            {Call{Operation: coll.Bcast, Nodes: 2, RanksEach: 1}, Machine{Across: eager, LinkByte: 1}, 108},
		"a rendezvous":           {Call{Operation: coll.Bcast, Nodes: 2, RanksEach: 1}, Machine{Across: Level{Latency: 100}, LinkByte: 1}, 308},
		"a burst":                {Call{Operation: coll.Bcast, Nodes: 2, RanksEach: 1}, Machine{Across: eager, LinkByte: 1, BurstBytes: 6}, 102},
		"the root's link out":    {Call{Operation: coll.Scatter, Nodes: 4, RanksEach: 1}, Machine{Across: eager, LinkByte: 1}, 124},
		"the root's link in":     {Call{Operation: coll.Gather, Nodes: 4, RanksEach: 1}, Machine{Across: eager, LinkByte: 1}, 124},
		"ranks share their link": {Call{Operation: coll.Alltoall, Nodes: 2, RanksEach: 2}, Machine{Across: eager, LinkByte: 1}, 132},
		"the root's core":        {Call{Operation: coll.Scatter, Nodes: 1, RanksEach: 4}, Machine{Within: Level{Overhead: 1, EagerBytes: 8}}, 4},
		"one core for all":       {Call{Operation: coll.Scatter, Nodes: 1, RanksEach: 4}, Machine{Within: Level{Overhead: 1, EagerBytes: 8}, SharedCores: 1}, 6},
		"four rounds":            {Call{Operation: coll.Barrier, Nodes: 16, RanksEach: 1}, Machine{Across: eager}, 400},
	} {
		tc.call.Bytes, tc.call.Flat = 8, true
		if _, got := predict(t, tc.call, tc.machine); got != tc.want {
			t.Errorf("%s takes %v, want %v", name, got, tc.want)
		}
	}
}

// sentOverTCP runs a call so many times in a real job, and returns the bytes between its nodes.
func sentOverTCP(t *testing.T, c Call, times int) (bytes int) {
	nodes := make([]int, c.ranks())
	for rank := range nodes {
		nodes[rank] = c.nodeOf(rank)
	}
	registry, components := prometheus.NewRegistry(), "han,tuned,libnbc"
	if c.Flat {
		components = "tuned,libnbc"
	}
	err := mpi.Run(len(nodes), func(w *mpi.Comm) (err error) {
		one := func() mpi.Buffer { return mpi.Slice(make([]float64, c.Bytes/8)) }
		all := func() mpi.Buffer { return mpi.Slice(make([]float64, c.Bytes/8*w.Size())) }
		for range times {
			err = errors.Join(err, map[coll.Operation]func() error{
				coll.Barrier:            w.Barrier,
				coll.Bcast:              func() error { return w.Bcast(one(), 0) },
				coll.Reduce:             func() error { return w.Reduce(one(), one(), mpi.Sum, 0) },
				coll.Allreduce:          func() error { return w.Allreduce(one(), one(), mpi.Sum) },
				coll.Allgather:          func() error { return w.Allgather(one(), all()) },
				coll.ReduceScatterBlock: func() error { return w.ReduceScatterBlock(all(), one(), mpi.Sum) },
				coll.Gather:             func() error { return w.Gather(one(), all(), 0) },
				coll.Scatter:            func() error { return w.Scatter(all(), one(), 0) },
				coll.Alltoall:           func() error { return w.Alltoall(all(), all()) },
			}[c.Operation]())
		}
		return err
	}, mpi.WithNodes(nodes...), mpi.WithRegisterer(registry), mpi.WithParam("coll", components), mpi.WithParam(noFiles.Name, noFiles.Value))
	families, gatherErr := registry.Gather()
	if err := errors.Join(err, gatherErr); err != nil {
		t.Fatal(err)
	}
	for _, f := range families {
		for _, m := range f.GetMetric() {
			if f.GetName() == "mica_btl_bytes_total" && m.GetLabel()[0].GetValue() == "tcp" && m.GetLabel()[1].GetValue() == "sent" {
				bytes += int(m.GetCounter().GetValue())
			}
		}
	}
	return bytes
}

func TestTheModelSendsWhatARealJobDoes(t *testing.T) {
	for _, op := range operations[1:] {
		for i, c := range []Call{{Bytes: 16}, {Bytes: 4000, RoundRobin: true}, {Bytes: 200_000}, {Bytes: 4000, RoundRobin: true, Flat: true}} {
			c.Operation, c.Nodes, c.RanksEach = op, 3+i%2, 2
			g, _ := predict(t, c, machine)
			// The first call also makes the sub-communicators.
			if sent := sentOverTCP(t, c, 2) - sentOverTCP(t, c, 1); g.CrossedBytes != sent || sent == 0 {
				t.Errorf("%+v, %s: %d bytes cross in the model, and %d in a job", c, g.Method, g.CrossedBytes, sent)
			}
		}
	}
}

func TestOneNodeStandsForAll(t *testing.T) {
	for _, op := range operations {
		for _, bytes := range []int{8, 1 << 10, 32 << 10, 8 << 20} {
			for _, flat := range []bool{false, true} {
				c := Call{Operation: op, Bytes: bytes, Nodes: 16, RanksEach: 4, Flat: flat}
				if !c.Symmetric() || bytes > 1<<20 && op != coll.Allreduce {
					continue
				}
				whole, want := predict(t, c, machine)
				tolerance := 0.02
				if c.OneNode = true; whole.Method == "pipeline" {
					tolerance = 0.2 // some nodes split a message in two, which puts them out of step
				}
				if one, got := predict(t, c, machine); math.Abs(got/want-1) > tolerance || math.Abs(float64(one.CrossedBytes-whole.CrossedBytes)) > float64(whole.CrossedBytes)/1e4 {
					t.Errorf("%+v: %g s and %d bytes, but all nodes give %g and %d", c, got, one.CrossedBytes, want, whole.CrossedBytes)
				}
			}
		}
	}
}

func TestParametersReachHan(t *testing.T) {
	for threshold, want := range map[int]string{1 << 10: "pipeline", 1 << 30: "two_level"} {
		c := Call{Operation: coll.Bcast, Bytes: 1 << 20, Nodes: 2, RanksEach: 2}
		c.Settings = []params.Setting{{Name: "coll_han_pipeline_threshold", Value: fmt.Sprint(threshold)}}
		if g, _ := predict(t, c, machine); g.Method != want {
			t.Errorf("with a threshold of %d the method is %s, want %s", threshold, g.Method, want)
		}
	}
}

func TestACallThatWouldNotFitIsRefused(t *testing.T) {
	ring := Call{Operation: coll.Bcast, Bytes: 8 << 20, Nodes: 256, RanksEach: 64, Flat: true}
	if _, err := ring.Graph(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}
