package algorithm_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/colltest"
	"github.com/mica-mpi/mica/framework/coll/schedule"
	"github.com/mica-mpi/mica/mpi"
)

// ownAllreduce is a component that serves Allreduce by one algorithm.
type ownAllreduce struct {
	algorithm *algorithm.Algorithm
	server    *algorithm.Server
}

func (o *ownAllreduce) Open(env *framework.Env) error {
	o.server = algorithm.NewServer(env)
	return nil
}

func (o *ownAllreduce) Query(c *coll.Comm) (*coll.Module, error) {
	if c.IsInter() {
		return &coll.Module{Declined: "it needs an intracommunicator"}, nil
	}
	m := &coll.Module{Priority: 90}
	var release func()
	m.Disable = func() { release() }
	m.Enable = func(coll.Table) (coll.Slots, error) {
		var slot coll.Slot
		slot, release = o.server.Serve(c, func(*coll.Args, algorithm.Shape) algorithm.Choice { return algorithm.Choice{Algorithm: o.algorithm} })
		return coll.Slots{coll.Allreduce: slot}, nil
	}
	return m, nil
}

func serving(build func(*schedule.Builder, algorithm.Shape, algorithm.Tuning)) mpi.Option {
	own := algorithm.New(algorithm.Definition{Name: "by_rows", Build: build})
	return mpi.WithComponents(coll.New("own", func() coll.Component { return &ownAllreduce{algorithm: own} }))
}

// byRows reduces within rows of three ranks, then among their first ranks, and
// broadcasts within the rows.
func byRows(b *schedule.Builder, shape algorithm.Shape, _ algorithm.Tuning) {
	var row, firsts []int
	for rank := range shape.Size {
		if rank/3 == shape.Rank/3 {
			row = append(row, rank)
		}
		if rank%3 == 0 {
			firsts = append(firsts, rank)
		}
	}
	input, output := schedule.Ref{Area: schedule.Input, Bytes: shape.Bytes}, schedule.Ref{Area: schedule.Output, Bytes: shape.Bytes}
	if shape.InPlace {
		input = output
	}
	embed := func(a *algorithm.Algorithm, rank int, e schedule.Embedding) {
		part := shape
		part.Rank, part.Size, part.InPlace = rank, len(e.Peers), false
		b.Embed(a.Build(part, algorithm.Tuning{}), e)
	}
	partial := b.Scratch(shape.Bytes)
	embed(algorithm.ReduceLinear, shape.Rank%3, schedule.Embedding{Peers: row, Input: input, Output: partial})
	if shape.Rank%3 == 0 {
		embed(algorithm.AllreduceRecursiveDoubling, shape.Rank/3, schedule.Embedding{Peers: firsts, Input: partial, Output: output})
	}
	embed(algorithm.BcastBinomial, shape.Rank%3, schedule.Embedding{Peers: row, Output: output})
}

func TestAnAlgorithmOfEmbeddedSchedulesServesEveryForm(t *testing.T) {
	colltest.Suite{Ranks: []int{1, 2, 4, 9, 11}}.Check(t, "own", serving(byRows))
}

func TestAComponentsAlgorithmIsCached(t *testing.T) {
	var builds atomic.Int32
	err := mpi.Run(4, func(c *mpi.Comm) (err error) {
		for range 10 {
			_, blockingErr := mpi.AllreduceValue(c, 1, mpi.Sum)
			err = errors.Join(err, blockingErr)
		}
		return err
	}, serving(func(b *schedule.Builder, shape algorithm.Shape, tuning algorithm.Tuning) {
		builds.Add(1)
		byRows(b, shape, tuning)
	}))
	if err != nil || builds.Load() != 4 {
		t.Errorf("4 ranks built %d schedules, want one each; error %v", builds.Load(), err)
	}
}

func TestAFaultyAlgorithmFailsTheCallByName(t *testing.T) {
	output := schedule.Ref{Area: schedule.Output, Bytes: 8}
	alone := algorithm.AllreduceRecursiveDoubling.Build(algorithm.Shape{Scalars: schedule.Scalars{Size: 2, Bytes: 8, ElementBytes: 8}}, algorithm.Tuning{})
	for phrase, build := range map[string]func(*schedule.Builder){
		"outside the call's memory": func(b *schedule.Builder) { b.Receive(0, schedule.Ref{Area: schedule.Output, Bytes: 16}) },
		"only 1 are placed": func(b *schedule.Builder) {
			b.Embed(alone, schedule.Embedding{Peers: []int{0}, Input: b.Scratch(8), Output: output})
		},
		"does not fit": func(b *schedule.Builder) {
			b.Embed(alone, schedule.Embedding{Peers: []int{0, 1}, Input: b.Scratch(4), Output: output})
		},
		"overlaps the output": func(b *schedule.Builder) {
			b.Embed(alone, schedule.Embedding{Peers: []int{0, 1}, Input: output, Output: output})
		},
	} {
		err := mpi.Run(2, func(c *mpi.Comm) error {
			_, err := mpi.AllreduceValue(c, 1, mpi.Sum)
			return err
		}, serving(func(b *schedule.Builder, _ algorithm.Shape, _ algorithm.Tuning) { build(b) }))
		if text := fmt.Sprint(err); !errors.Is(err, mpi.ErrArg) || !strings.Contains(text, phrase) || !strings.Contains(text, "by_rows") {
			t.Errorf("got %q, want ErrArg with %q and the algorithm's name", text, phrase)
		}
	}
}

func TestADefinitionSaysWhenItsAlgorithmApplies(t *testing.T) {
	d := algorithm.Definition{Name: "even", Uses: algorithm.Radix, Unmet: func(s schedule.Scalars, tuning algorithm.Tuning) string {
		if s.Size%2 == 0 {
			return ""
		}
		return fmt.Sprintf("is odd, with radix %d and segments of %d", tuning.Radix, tuning.SegmentBytes)
	}}
	unmet := func(size int) string {
		return algorithm.New(d).Unmet(algorithm.Shape{Scalars: schedule.Scalars{Size: size}}, algorithm.Tuning{Radix: 3, SegmentBytes: 64})
	}
	if even, odd := unmet(2), unmet(3); even != "" || odd != "is odd, with radix 3 and segments of 0" {
		t.Errorf("got %q on two ranks, and %q on three", even, odd)
	}
	if d.Inter = true; unmet(2) == "" {
		t.Error("an algorithm for intercommunicators takes an intracommunicator")
	}
}
