package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// A variant is a candidate, and the communicator that runs it.
type variant struct {
	candidate
	comm *mpi.Comm
}

// A comparison finds an operation's fastest algorithms. Every rank sees the same
// times, and so reaches the same verdicts.
type comparison struct {
	*meter
	op         coll.Operation
	current    variant // whatever serves the operation when there are no rules
	byDefault  variant // tuned, left to choose
	candidates []variant
}

// bands groups the sizes that one rule must serve. Rules do not see the size of
// a scan or an Alltoallv, so there one algorithm takes all.
func (s subject) bands() [][]int {
	if !rulesSeeSize(s.op) {
		return [][]int{s.sizes}
	}
	return slices.Collect(slices.Chunk(s.sizes, 1))
}

func (m *meter) tune(s subject, untuned mpi.Info, bar *progress) (t tuning, err error) {
	c := &comparison{meter: m, op: s.op}
	if c.current.comm, err = m.world.Dup(untuned); err != nil {
		return t, err
	}
	var all []variant
	for _, cand := range append([]candidate{{}}, s.candidates...) {
		comm, err := m.world.Dup(cand.info(s.op, untuned))
		if err != nil {
			return t, err
		}
		all = append(all, variant{cand, comm})
	}
	c.byDefault, c.candidates = all[0], all[1:]

	t = tuning{op: s.op, ranks: m.world.Size(), current: c.current.comm.Provider(s.op.String())}
	for _, sizes := range s.bands() {
		bar.begin(fmt.Sprintf("%v:%d", s.op, sizes[0]))
		v, err := c.findBest(sizes)
		if err != nil {
			return t, err
		}
		t.verdicts = append(t.verdicts, v)
	}
	for _, e := range append(all, c.current) {
		err = errors.Join(err, e.comm.Free())
	}
	return t, err
}

// findBest times the fastest candidate a second time, since noise may have made it so.
func (c *comparison) findBest(sizes []int) (verdict, error) {
	variants := slices.DeleteFunc(slices.Clone(c.candidates), func(e variant) bool { return !c.canRun(e, sizes) })
	first, err := c.measureAll(variants, sizes)
	if err != nil {
		return verdict{}, err
	}
	best := 0
	for i := range first {
		if median(first[i]) < median(first[best]) {
			best = i
		}
	}
	final, err := c.measureAll([]variant{variants[best], c.byDefault, c.current}, sizes)
	if err != nil {
		return verdict{}, err
	}
	return verdict{
		sizes: sizes, best: variants[best].candidate, defaultName: algorithmAt(c.byDefault.comm, c.op, sizes[0]),
		bestTimes: final[0], defaultTimes: final[1], currentTimes: final[2],
	}, nil
}

// canRun is false where tuned would fall back to another algorithm, and where
// there would be one segment, which another candidate covers.
func (c *comparison) canRun(e variant, sizes []int) bool {
	return !slices.ContainsFunc(sizes, func(bytes int) bool {
		return algorithmAt(e.comm, c.op, bytes) != e.algorithm || e.segmentBytes > 0 && e.segmentBytes >= bytes
	})
}

// measureAll returns each variant's microseconds in each round, as the geometric mean
// over the sizes.
func (c *comparison) measureAll(variants []variant, sizes []int) ([][]float64, error) {
	means := make([][]float64, len(variants))
	for i := range means {
		means[i] = slices.Repeat([]float64{1}, c.batches)
	}
	for _, bytes := range sizes {
		times, err := c.takeTurns(variants, bytes)
		if err != nil {
			return nil, err
		}
		for i := range times {
			for round, t := range times[i] {
				means[i][round] *= math.Pow(t, 1/float64(len(sizes)))
			}
		}
	}
	return means, nil
}

// takeTurns gives each variant one batch a round, on the same buffers, so that
// the machine's drift touches all alike.
func (c *comparison) takeTurns(variants []variant, bytes int) ([][]float64, error) {
	w, err := openCollective(c.world, c.op, coll.Blocking, bytes/elementBytes)
	if err != nil {
		return nil, err
	}
	calls := make([]int, len(variants))
	for i, e := range variants {
		w.comm = e.comm
		if err := c.warmUp(w); err != nil {
			return nil, err
		}
		if calls[i], err = c.growBatch(w); err != nil {
			return nil, err
		}
		if err := w.check(); err != nil {
			return nil, fmt.Errorf("%v at %d bytes: %w", e.candidate, bytes, err)
		}
	}
	times := make([][]float64, len(variants))
	for range c.batches {
		for i, e := range variants {
			w.comm = e.comm
			seconds, err := c.timeBatch(w, calls[i])
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], 1e6*seconds/float64(calls[i]))
		}
	}
	return times, errors.Join(w.check(), w.close())
}
