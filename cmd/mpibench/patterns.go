package main

import (
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// A pattern is an operation's effect and its call in each form.
type pattern struct {
	effect
	call  func(*collective) error
	start func(*collective) *mpi.Request
	init  func(*collective) (*mpi.Request, error)
}

var patterns = [...]pattern{
	coll.Allgather: {
		allgathers,
		func(c *collective) error { return c.comm.Allgather(c.in(), c.out()) },
		func(c *collective) *mpi.Request { return c.comm.Iallgather(c.in(), c.out()) },
		func(c *collective) (*mpi.Request, error) { return c.comm.AllgatherInit(c.in(), c.out()) },
	},
	coll.Allgatherv: {
		allgathers,
		func(c *collective) error { return c.comm.Allgatherv(c.in(), c.outV()) },
		func(c *collective) *mpi.Request { return c.comm.Iallgatherv(c.in(), c.outV()) },
		func(c *collective) (*mpi.Request, error) { return c.comm.AllgathervInit(c.in(), c.outV()) },
	},
	coll.Allreduce: {
		allreduces,
		func(c *collective) error { return c.comm.Allreduce(c.in(), c.out(), mpi.Sum) },
		func(c *collective) *mpi.Request { return c.comm.Iallreduce(c.in(), c.out(), mpi.Sum) },
		func(c *collective) (*mpi.Request, error) { return c.comm.AllreduceInit(c.in(), c.out(), mpi.Sum) },
	},
	coll.Alltoall: {
		transposes,
		func(c *collective) error { return c.comm.Alltoall(c.in(), c.out()) },
		func(c *collective) *mpi.Request { return c.comm.Ialltoall(c.in(), c.out()) },
		func(c *collective) (*mpi.Request, error) { return c.comm.AlltoallInit(c.in(), c.out()) },
	},
	coll.Alltoallv: {
		transposes,
		func(c *collective) error { return c.comm.Alltoallv(c.inV(), c.outV()) },
		func(c *collective) *mpi.Request { return c.comm.Ialltoallv(c.inV(), c.outV()) },
		func(c *collective) (*mpi.Request, error) { return c.comm.AlltoallvInit(c.inV(), c.outV()) },
	},
	coll.Alltoallw: {
		transposes,
		func(c *collective) error { return c.comm.Alltoallw(c.sendEach, c.recvEach) },
		func(c *collective) *mpi.Request { return c.comm.Ialltoallw(c.sendEach, c.recvEach) },
		func(c *collective) (*mpi.Request, error) { return c.comm.AlltoallwInit(c.sendEach, c.recvEach) },
	},
	coll.Barrier: {
		movesNothing,
		func(c *collective) error { return c.comm.Barrier() },
		func(c *collective) *mpi.Request { return c.comm.Ibarrier() },
		func(c *collective) (*mpi.Request, error) { return c.comm.BarrierInit() },
	},
	coll.Bcast: {
		broadcasts,
		func(c *collective) error { return c.comm.Bcast(c.out(), c.root) },
		func(c *collective) *mpi.Request { return c.comm.Ibcast(c.out(), c.root) },
		func(c *collective) (*mpi.Request, error) { return c.comm.BcastInit(c.out(), c.root) },
	},
	coll.Exscan: {
		exscans,
		func(c *collective) error { return c.comm.Exscan(c.in(), c.out(), mpi.Sum) },
		func(c *collective) *mpi.Request { return c.comm.Iexscan(c.in(), c.out(), mpi.Sum) },
		func(c *collective) (*mpi.Request, error) { return c.comm.ExscanInit(c.in(), c.out(), mpi.Sum) },
	},
	coll.Gather: {
		gathers,
		func(c *collective) error { return c.comm.Gather(c.in(), c.out(), c.root) },
		func(c *collective) *mpi.Request { return c.comm.Igather(c.in(), c.out(), c.root) },
		func(c *collective) (*mpi.Request, error) { return c.comm.GatherInit(c.in(), c.out(), c.root) },
	},
	coll.Gatherv: {
		gathers,
		func(c *collective) error { return c.comm.Gatherv(c.in(), c.outV(), c.root) },
		func(c *collective) *mpi.Request { return c.comm.Igatherv(c.in(), c.outV(), c.root) },
		func(c *collective) (*mpi.Request, error) { return c.comm.GathervInit(c.in(), c.outV(), c.root) },
	},
	coll.Reduce: {
		reduces,
		func(c *collective) error { return c.comm.Reduce(c.in(), c.out(), mpi.Sum, c.root) },
		func(c *collective) *mpi.Request { return c.comm.Ireduce(c.in(), c.out(), mpi.Sum, c.root) },
		func(c *collective) (*mpi.Request, error) { return c.comm.ReduceInit(c.in(), c.out(), mpi.Sum, c.root) },
	},
	coll.ReduceScatter: {
		scattersSums,
		func(c *collective) error { return c.comm.ReduceScatter(c.in(), c.out(), c.counts, mpi.Sum) },
		func(c *collective) *mpi.Request { return c.comm.IreduceScatter(c.in(), c.out(), c.counts, mpi.Sum) },
		func(c *collective) (*mpi.Request, error) {
			return c.comm.ReduceScatterInit(c.in(), c.out(), c.counts, mpi.Sum)
		},
	},
	coll.ReduceScatterBlock: {
		scattersSums,
		func(c *collective) error { return c.comm.ReduceScatterBlock(c.in(), c.out(), mpi.Sum) },
		func(c *collective) *mpi.Request { return c.comm.IreduceScatterBlock(c.in(), c.out(), mpi.Sum) },
		func(c *collective) (*mpi.Request, error) {
			return c.comm.ReduceScatterBlockInit(c.in(), c.out(), mpi.Sum)
		},
	},
	coll.Scan: {
		scans,
		func(c *collective) error { return c.comm.Scan(c.in(), c.out(), mpi.Sum) },
		func(c *collective) *mpi.Request { return c.comm.Iscan(c.in(), c.out(), mpi.Sum) },
		func(c *collective) (*mpi.Request, error) { return c.comm.ScanInit(c.in(), c.out(), mpi.Sum) },
	},
	coll.Scatter: {
		scatters,
		func(c *collective) error { return c.comm.Scatter(c.in(), c.out(), c.root) },
		func(c *collective) *mpi.Request { return c.comm.Iscatter(c.in(), c.out(), c.root) },
		func(c *collective) (*mpi.Request, error) { return c.comm.ScatterInit(c.in(), c.out(), c.root) },
	},
	coll.Scatterv: {
		scatters,
		func(c *collective) error { return c.comm.Scatterv(c.inV(), c.out(), c.root) },
		func(c *collective) *mpi.Request { return c.comm.Iscatterv(c.inV(), c.out(), c.root) },
		func(c *collective) (*mpi.Request, error) { return c.comm.ScattervInit(c.inV(), c.out(), c.root) },
	},
	coll.NeighborAllgather: {
		gathersNeighbors,
		func(c *collective) error { return c.comm.NeighborAllgather(c.in(), c.out()) },
		func(c *collective) *mpi.Request { return c.comm.IneighborAllgather(c.in(), c.out()) },
		func(c *collective) (*mpi.Request, error) { return c.comm.NeighborAllgatherInit(c.in(), c.out()) },
	},
	coll.NeighborAllgatherv: {
		gathersNeighbors,
		func(c *collective) error { return c.comm.NeighborAllgatherv(c.in(), c.outV()) },
		func(c *collective) *mpi.Request { return c.comm.IneighborAllgatherv(c.in(), c.outV()) },
		func(c *collective) (*mpi.Request, error) { return c.comm.NeighborAllgathervInit(c.in(), c.outV()) },
	},
	coll.NeighborAlltoall: {
		swapsWithNeighbors,
		func(c *collective) error { return c.comm.NeighborAlltoall(c.in(), c.out()) },
		func(c *collective) *mpi.Request { return c.comm.IneighborAlltoall(c.in(), c.out()) },
		func(c *collective) (*mpi.Request, error) { return c.comm.NeighborAlltoallInit(c.in(), c.out()) },
	},
	coll.NeighborAlltoallv: {
		swapsWithNeighbors,
		func(c *collective) error { return c.comm.NeighborAlltoallv(c.inV(), c.outV()) },
		func(c *collective) *mpi.Request { return c.comm.IneighborAlltoallv(c.inV(), c.outV()) },
		func(c *collective) (*mpi.Request, error) { return c.comm.NeighborAlltoallvInit(c.inV(), c.outV()) },
	},
	coll.NeighborAlltoallw: {
		swapsWithNeighbors,
		func(c *collective) error { return c.comm.NeighborAlltoallw(c.sendEach, c.recvEach) },
		func(c *collective) *mpi.Request { return c.comm.IneighborAlltoallw(c.sendEach, c.recvEach) },
		func(c *collective) (*mpi.Request, error) { return c.comm.NeighborAlltoallwInit(c.sendEach, c.recvEach) },
	},
}
