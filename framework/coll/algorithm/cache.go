package algorithm

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/schedule"
	"github.com/mica-mpi/mica/params"
)

// A communicator's cache holds at most this many schedules and, unless one alone
// has more, this many steps: about 16 MiB.
const (
	cachedSchedules = 512
	cachedSteps     = 1 << 17
)

// recentSteps is the longest schedule for which the cost of a search is noticeable.
const recentSteps = 64

// cache keeps the schedules that one component has built for one communicator.
type cache struct {
	comm   *coll.Comm
	choose Chooser

	// recent holds short schedules, and spares a loop the search.
	recent [16]atomic.Pointer[cached]

	mu     sync.Mutex
	shape  Shape // of the call being looked up; its slices are reused
	byHash map[uint64]*cached
	steps  int
}

// cached is a schedule and everything that shaped it. It is immutable.
type cached struct {
	operation                 coll.Operation
	params                    *params.Values
	scalars                   schedule.Scalars
	inputBlocks, outputBlocks []int
	// These are as in the Args of the call that it was built for.
	root, bytes, sendBytes, recvBytes int

	name     string
	schedule *schedule.Schedule
}

func (c *cache) lookup(a *coll.Args) (*cached, error) {
	recent := &c.recent[uint(3*int(a.Operation)+a.Root+bits.Len(uint(a.Bytes+a.Send.Count())))%uint(len(c.recent))]
	if hit := recent.Load(); hit != nil && hit.serves(a) {
		return hit, nil
	}
	found, err := c.search(a)
	if err == nil && found.schedule.Len() <= recentSteps && a.Params == c.comm.Params() {
		recent.Store(found)
	}
	return found, err
}

// serves reports whether a has the shape that s was built for, without working that out.
func (s *cached) serves(a *coll.Args) bool {
	k := &s.scalars
	return s.operation == a.Operation && s.params == a.Params && s.root == a.Root && k.InPlace == a.InPlace &&
		s.bytes == a.Bytes && s.sendBytes == a.Send.Len() && s.recvBytes == a.Recv.Len() &&
		(a.Op == nil || k.ElementBytes == a.Kernel.ElementBytes() && k.Commutative == a.Op.Commutative()) &&
		(len(s.inputBlocks)|len(s.outputBlocks) == 0 || s.servesBlocks(a))
}

func (s *cached) servesBlocks(a *coll.Args) bool {
	same := func(bytes int, block datatype.Buffer) bool { return bytes == block.Len() }
	if len(a.BlockBytes) > 0 {
		return slices.Equal(s.outputBlocks, a.BlockBytes)
	}
	return slices.EqualFunc(s.inputBlocks, a.SendBlocks, same) && slices.EqualFunc(s.outputBlocks, a.RecvBlocks, same)
}

func (c *cache) search(a *coll.Args) (*cached, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	shape := &c.shape
	describe(shape, c.comm, a)
	key := hash(a.Operation, shape)
	if hit := c.byHash[key]; hit != nil && hit.operation == a.Operation && hit.params == a.Params && hit.scalars == shape.Scalars &&
		slices.Equal(hit.inputBlocks, shape.InputBlocks) && slices.Equal(hit.outputBlocks, shape.OutputBlocks) {
		return hit, nil
	}
	choice := c.choose(a, *shape)
	steps, err := choice.build(a, *shape)
	if err != nil {
		return nil, err
	}
	built := &cached{
		operation: a.Operation, params: a.Params, scalars: shape.Scalars,
		inputBlocks: slices.Clone(shape.InputBlocks), outputBlocks: slices.Clone(shape.OutputBlocks),
		root: a.Root, bytes: a.Bytes, sendBytes: a.Send.Len(), recvBytes: a.Recv.Len(),
		name: choice.name(), schedule: steps,
	}
	// A persistent request's Info is its own, so no other call could use the result.
	if a.Params == c.comm.Params() {
		c.keep(key, built)
	}
	return built, nil
}

func (c *cache) name(a *coll.Args) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	describe(&c.shape, c.comm, a)
	return c.choose(a, c.shape).name()
}

func (c *cache) keep(key uint64, built *cached) {
	if c.byHash == nil {
		c.byHash = make(map[uint64]*cached)
	}
	c.evict(key)
	c.steps += built.schedule.Len()
	for victim := range c.byHash { // at random
		if c.steps <= cachedSteps && len(c.byHash) < cachedSchedules {
			break
		}
		c.evict(victim)
	}
	c.byHash[key] = built
}

func (c *cache) evict(key uint64) {
	if old := c.byHash[key]; old != nil {
		c.steps -= old.schedule.Len()
		delete(c.byHash, key)
	}
}

func hash(op coll.Operation, s *Shape) uint64 {
	h := uint64(op)
	if s.InPlace {
		h |= 1 << 8
	}
	if s.Commutative {
		h |= 1 << 9
	}
	mix := func(v int) { h = (h<<23 | h>>41 ^ uint64(v)) * 0x9e3779b97f4a7c15 }
	mix(s.Root)
	mix(s.Bytes)
	mix(s.ReceiveBytes)
	mix(s.ElementBytes)
	for _, bytes := range s.InputBlocks {
		mix(bytes)
	}
	for _, bytes := range s.OutputBlocks {
		mix(bytes)
	}
	return h
}

// describe sets s to the shape of the call a.
func describe(s *Shape, c *coll.Comm, a *coll.Args) {
	s.Scalars = schedule.Scalars{}
	s.Rank, s.Size, s.RemoteSize = c.Rank(), c.Size(), c.RemoteSize()
	s.Root, s.Bytes, s.InPlace = a.Root, a.Bytes, a.InPlace
	if a.Op != nil {
		s.ElementBytes, s.Commutative = a.Kernel.ElementBytes(), a.Op.Commutative()
	}
	s.InputBlocks = lengths(s.InputBlocks[:0], a.SendBlocks)
	s.OutputBlocks = append(lengths(s.OutputBlocks[:0], a.RecvBlocks), a.BlockBytes...)

	switch op := a.Operation; {
	case op.IsNeighbor():
		s.Sources, s.Destinations, s.Grid = c.Neighbors()
		s.Bytes, s.ReceiveBytes = a.Send.Len(), share(a.Recv, len(s.Sources))
		if op == coll.NeighborAlltoall {
			s.Bytes = share(a.Send, len(s.Destinations))
		}
	case op == coll.Gatherv || op == coll.Allgatherv:
		s.Bytes = a.Send.Len()
	case op == coll.Scatterv:
		s.Bytes = a.Recv.Len()
	case s.RemoteSize > 0:
		s.Bytes, s.ReceiveBytes = interBytes(a, s.RemoteSize)
	}
	switch a.Root {
	case coll.Root:
		s.Root = schedule.RootHere
	case coll.ProcNull:
		s.Root = schedule.RootElsewhere
	}
}

// interBytes returns the Bytes and ReceiveBytes of an intercommunicator's call.
func interBytes(a *coll.Args, remoteSize int) (bytes, receiveBytes int) {
	switch op, isRoot := a.Operation, a.Root == coll.Root; {
	case op == coll.Allgather:
		return a.Send.Len(), share(a.Recv, remoteSize)
	case op == coll.Alltoall:
		return share(a.Send, remoteSize), share(a.Recv, remoteSize)
	case op == coll.Gather && isRoot:
		return share(a.Recv, remoteSize), 0
	case op == coll.Scatter && isRoot:
		return share(a.Send, remoteSize), 0
	case op == coll.Gather || op == coll.Reduce && !isRoot:
		return a.Send.Len(), 0
	default:
		return a.Recv.Len(), 0
	}
}

func share(b datatype.Buffer, blocks int) int { return b.Len() / max(blocks, 1) }

func lengths(to []int, blocks []datatype.Buffer) []int {
	for _, block := range blocks {
		to = append(to, block.Len())
	}
	return to
}
