package main

import "github.com/mica-mpi/mica/mpi"

func ringBenchmark(name string, replace bool) *benchmark {
	return &benchmark{
		name: name, unit: microseconds, minRanks: 1, blocks: oneBlock, gauge: (*meter).time,
		open: func(comm *mpi.Comm, count int) (workload, error) {
			return &ring{buffers: newBuffers(comm, count, count), comm: comm, replace: replace}, nil
		},
	}
}

// A ring has every rank send to the next while it receives from the one before.
type ring struct {
	buffers
	comm    *mpi.Comm
	replace bool
	hops    int // that the data in recv has made
}

func (r *ring) fill() {
	r.buffers.fill()
	r.hops = 1
	if r.replace {
		copy(r.recv, r.send)
		r.hops = 0
	}
}

func (r *ring) run(n int) (err error) {
	size := r.comm.Size()
	next, previous := (r.rank+1)%size, (r.rank+size-1)%size
	for ; n > 0 && err == nil; n-- {
		if r.replace {
			_, err = r.comm.SendrecvReplace(mpi.Slice(r.recv), next, dataTag, previous, dataTag)
			r.hops++
		} else {
			_, err = r.comm.Sendrecv(mpi.Slice(r.send), next, dataTag, mpi.Slice(r.recv), previous, dataTag)
		}
	}
	return err
}

func (r *ring) check() error {
	size := r.comm.Size()
	origin := (r.rank + size - r.hops%size) % size
	return r.expect(func(i int) float64 { return r.input(origin, i) })
}

func (*ring) close() error { return nil }
