package main

import (
	"errors"

	"github.com/mica-mpi/mica/mpi"
)

// An access is a one-sided call of rank 0 on the part of rank 1, with its flush.
type access struct {
	name string
	// oneElement means that it takes no size.
	oneElement bool
	run        func(o *oneSided, n int) error
	// want is element i of rank 1's part, or of what was fetched, after the calls.
	want    func(o *oneSided, i int) float64
	fetches bool
}

var accesses = []access{
	{name: "win_put", run: (*oneSided).put, want: func(o *oneSided, i int) float64 { return o.input(0, i) }},
	{name: "win_get", run: (*oneSided).get, fetches: true, want: func(o *oneSided, i int) float64 { return o.input(1, i) }},
	{name: "win_accumulate", run: (*oneSided).accumulate, want: func(o *oneSided, i int) float64 { return o.added(o.calls, i) }},
	{
		name: "win_fetch_and_op", oneElement: true, run: (*oneSided).fetchAndOp, fetches: true,
		want: func(o *oneSided, i int) float64 { return o.added(o.calls-1, i) },
	},
	{name: "win_fence", oneElement: true, run: (*oneSided).fence, want: func(o *oneSided, i int) float64 { return o.input(1, i) }},
}

func windowBenchmarks() (all []*benchmark) {
	for _, a := range accesses {
		all = append(all, &benchmark{
			name: a.name, unit: microseconds, minRanks: 2, sizeless: a.oneElement, blocks: oneBlock, gauge: (*meter).time, open: a.open,
		})
	}
	return all
}

// oneSided is the workload of an access, in an allocated window.
type oneSided struct {
	buffers
	access
	window *mpi.Window[float64]
	calls  int
	err    error // of fill
}

func (a access) open(comm *mpi.Comm, count int) (workload, error) {
	if a.oneElement {
		count = 1
	}
	w, err := mpi.AllocWindow[float64](comm, count)
	return &oneSided{buffers: newBuffers(comm, count, count), access: a, window: w}, err
}

func (o *oneSided) added(calls, i int) float64 { return o.input(1, i) + float64(calls)*o.input(0, i) }

func (o *oneSided) fill() {
	o.err, o.calls = o.window.Fence(), 0
	o.buffers.fill()
	copy(o.window.Local(), o.send)
	o.err = errors.Join(o.err, o.window.Fence())
}

func (o *oneSided) run(n int) error {
	o.calls += n
	return errors.Join(o.err, o.access.run(o, n))
}

func (o *oneSided) put(n int) (err error) {
	for ; n > 0 && err == nil && o.rank == 0; n-- {
		if err = o.window.Put(o.send, 1, 0); err == nil {
			err = o.window.Flush(1)
		}
	}
	return err
}

func (o *oneSided) get(n int) (err error) {
	for ; n > 0 && err == nil && o.rank == 0; n-- {
		if err = o.window.Get(o.recv, 1, 0); err == nil {
			err = o.window.Flush(1)
		}
	}
	return err
}

func (o *oneSided) accumulate(n int) (err error) {
	for ; n > 0 && err == nil && o.rank == 0; n-- {
		if err = o.window.Accumulate(o.send, 1, 0, mpi.Sum); err == nil {
			err = o.window.Flush(1)
		}
	}
	return err
}

func (o *oneSided) fetchAndOp(n int) (err error) {
	for ; n > 0 && err == nil && o.rank == 0; n-- {
		o.recv[0], err = o.window.FetchAndOp(o.send[0], 1, 0, mpi.Sum)
	}
	return err
}

func (o *oneSided) fence(n int) (err error) {
	for ; n > 0 && err == nil; n-- {
		err = o.window.Fence()
	}
	return err
}

func (o *oneSided) check() error {
	checker := 0
	if err := o.window.Fence(); err != nil {
		return err
	}
	if !o.fetches {
		checker = 1
		copy(o.recv, o.window.Local())
	}
	if o.rank != checker {
		return nil
	}
	return o.expect(func(i int) float64 { return o.want(o, i) })
}

func (o *oneSided) close() error { return o.window.Free() }
