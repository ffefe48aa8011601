package main

import (
	"errors"
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// ringDegree is the number of neighbors on the periodic line that the neighbor
// collectives use.
const ringDegree = 2

func oneBlock(int) int           { return 1 }
func noBlock(int) int            { return 0 }
func blockPerRank(ranks int) int { return ranks }
func blockPerNeighbor(int) int   { return ringDegree }

func collectiveBenchmark(op coll.Operation, form coll.Form) *benchmark {
	p := &patterns[op]
	return &benchmark{
		name: formPrefixes[form] + op.String(), unit: microseconds, minRanks: 1, slot: op.Slot(form),
		sizeless: op == coll.Barrier,
		blocks:   func(ranks int) int { return max(1, p.sendBlocks(ranks), p.recvBlocks(ranks)) },
		open:     func(comm *mpi.Comm, count int) (workload, error) { return openCollective(comm, op, form, count) },
		gauge:    (*meter).time,
	}
}

// A collective is the workload of one operation in one form. The root of a
// rooted operation moves on with every call.
type collective struct {
	buffers
	*pattern
	op       coll.Operation
	form     coll.Form
	comm     *mpi.Comm
	size     int
	count    int   // elements in a block
	counts   []int // count, for each peer
	sendEach []mpi.Buffer
	recvEach []mpi.Buffer
	roots    int
	root     int            // of the latest call
	requests []*mpi.Request // persistent, one for each root
}

func openCollective(comm *mpi.Comm, op coll.Operation, form coll.Form, count int) (*collective, error) {
	p, size := &patterns[op], comm.Size()
	c := &collective{
		buffers: newBuffers(comm, count*p.sendBlocks(size), count*p.recvBlocks(size)),
		pattern: p, op: op, form: form, comm: comm, size: size, count: count, roots: 1,
	}
	peers := size
	if op.IsNeighbor() {
		ring, err := comm.CartCreate([]int{size}, []bool{true})
		if err != nil {
			return nil, err
		}
		c.comm, peers = ring.Comm, ringDegree
	}
	if op.Rooted() {
		c.roots = size
	}
	c.counts = slices.Repeat([]int{count}, peers)
	c.sendEach, c.recvEach = c.split(c.send, p.sendBlocks(size)), c.split(c.recv, p.recvBlocks(size))
	if form == coll.Persistent {
		for c.root = range c.roots {
			request, err := p.init(c)
			if err != nil {
				return nil, err
			}
			c.requests = append(c.requests, request)
		}
	}
	c.root = c.roots - 1
	return c, nil
}

func (c *collective) split(s []float64, blocks int) []mpi.Buffer {
	each := make([]mpi.Buffer, blocks)
	for i := range each {
		each[i] = mpi.Slice(s[i*c.count:][:c.count])
	}
	return each
}

// The buffers are wrapped anew for each call, as an application would.
func (c *collective) in() mpi.Buffer   { return mpi.Slice(c.send) }
func (c *collective) out() mpi.Buffer  { return mpi.Slice(c.recv) }
func (c *collective) inV() mpi.Blocks  { return c.in().Blocks(c.counts, nil) }
func (c *collective) outV() mpi.Blocks { return c.out().Blocks(c.counts, nil) }

func (c *collective) broadcastsNext() bool { return c.op == coll.Bcast && c.rank == (c.root+1)%c.roots }

func (c *collective) fill() {
	c.buffers.fill()
	if c.broadcastsNext() {
		for i := range c.recv {
			c.recv[i] = c.input(0, i)
		}
	}
}

func (c *collective) run(n int) (err error) {
	for ; n > 0 && err == nil; n-- {
		if c.root++; c.root == c.roots {
			c.root = 0
		}
		switch c.form {
		case coll.Blocking:
			err = c.call(c)
		case coll.Nonblocking:
			_, err = c.start(c).Wait()
		case coll.Persistent:
			if err = c.requests[c.root].Start(); err == nil {
				_, err = c.requests[c.root].Wait()
			}
		}
	}
	return err
}

func (c *collective) check() error {
	if c.onlyAtRoot && c.rank != c.root {
		return nil
	}
	return c.expect(func(i int) float64 { return c.want(c, i/c.count, i%c.count) })
}

func (c *collective) close() (err error) {
	for _, request := range c.requests {
		err = errors.Join(err, request.Free())
	}
	if c.op.IsNeighbor() {
		err = errors.Join(err, c.comm.Free())
	}
	return err
}
