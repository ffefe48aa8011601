package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// An entrant is a candidate, and the communicator that runs it.
type entrant struct {
	candidate
	comm *mpi.Comm
}

// A contest finds an operation's fastest algorithms. Every rank sees the same
// times, and so reaches the same verdicts.
type contest struct {
	*meter
	op        coll.Operation
	incumbent entrant // whatever serves the operation when there are no rules
	byDefault entrant // tuned, left to choose
	rivals    []entrant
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
	c := &contest{meter: m, op: s.op}
	if c.incumbent.comm, err = m.world.Dup(untuned); err != nil {
		return t, err
	}
	var entrants []entrant
	for _, cand := range append([]candidate{{}}, s.candidates...) {
		comm, err := m.world.Dup(cand.info(s.op, untuned))
		if err != nil {
			return t, err
		}
		entrants = append(entrants, entrant{cand, comm})
	}
	c.byDefault, c.rivals = entrants[0], entrants[1:]

	t = tuning{op: s.op, ranks: m.world.Size(), incumbent: c.incumbent.comm.Provider(s.op.String())}
	for _, sizes := range s.bands() {
		bar.begin(fmt.Sprintf("%v:%d", s.op, sizes[0]))
		v, err := c.judge(sizes)
		if err != nil {
			return t, err
		}
		t.verdicts = append(t.verdicts, v)
	}
	for _, e := range append(entrants, c.incumbent) {
		err = errors.Join(err, e.comm.Free())
	}
	return t, err
}

// judge times the best of many afresh, since it may have been only the luckiest.
func (c *contest) judge(sizes []int) (verdict, error) {
	field := slices.DeleteFunc(slices.Clone(c.rivals), func(e entrant) bool { return !c.canRun(e, sizes) })
	heats, err := c.race(field, sizes)
	if err != nil {
		return verdict{}, err
	}
	best := 0
	for i := range heats {
		if median(heats[i]) < median(heats[best]) {
			best = i
		}
	}
	final, err := c.race([]entrant{field[best], c.byDefault, c.incumbent}, sizes)
	if err != nil {
		return verdict{}, err
	}
	return verdict{
		sizes: sizes, best: field[best].candidate, defaultName: algorithmAt(c.byDefault.comm, c.op, sizes[0]),
		bestTimes: final[0], defaultTimes: final[1], incumbentTimes: final[2],
	}, nil
}

// canRun is false where tuned would fall back to another algorithm, and where
// there would be one segment, which another candidate covers.
func (c *contest) canRun(e entrant, sizes []int) bool {
	return !slices.ContainsFunc(sizes, func(bytes int) bool {
		return algorithmAt(e.comm, c.op, bytes) != e.algorithm || e.segmentBytes > 0 && e.segmentBytes >= bytes
	})
}

// race returns each entrant's microseconds in each round, as the geometric mean
// over the sizes.
func (c *contest) race(field []entrant, sizes []int) ([][]float64, error) {
	means := make([][]float64, len(field))
	for i := range means {
		means[i] = slices.Repeat([]float64{1}, c.batches)
	}
	for _, bytes := range sizes {
		times, err := c.takeTurns(field, bytes)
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

// takeTurns gives each entrant one batch a round, on the same buffers, so that
// the machine's drift touches all alike.
func (c *contest) takeTurns(field []entrant, bytes int) ([][]float64, error) {
	w, err := openCollective(c.world, c.op, coll.Blocking, bytes/elementBytes)
	if err != nil {
		return nil, err
	}
	calls := make([]int, len(field))
	for i, e := range field {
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
	times := make([][]float64, len(field))
	for range c.batches {
		for i, e := range field {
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
