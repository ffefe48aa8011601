package model

import (
	"slices"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
)

// Schedule adds steps whose peers are ranks of the whole call.
func (t *tracer) Schedule(s *schedule.Schedule) { t.add(s, nil) }

// Child adds tuned's steps for a call among members. They also stand in for sm's, which
// moves the same bytes within a node, but has no schedules.
func (t *tracer) Child(members []int, child coll.Child) {
	rank, _ := slices.BinarySearch(members, t.rank)
	shape, bytes := shapeOf(child, rank, len(members))
	choice := t.tuned.Default(child.Operation, bytes, shape)
	t.add(choice.Algorithm.Build(shape, choice.Tuning), members)
}

// shapeOf returns a call's shape on one rank, and its coll.Args.Bytes.
func shapeOf(k coll.Child, rank, size int) (shape algorithm.Shape, bytes int) {
	op, isRoot := k.Operation, rank == k.Root
	shape.Scalars = schedule.Scalars{Rank: rank, Size: size, Root: k.Root, InPlace: k.InPlace && (isRoot || !op.Rooted())}
	if op.Reduces() {
		shape.ElementBytes, shape.Commutative = 8, true
		if k.Kernel.ElementBytes() > 0 {
			shape.ElementBytes = k.Kernel.ElementBytes()
		}
	}
	switch op {
	case coll.Bcast, coll.Reduce, coll.Allreduce:
		bytes = max(k.Send.Len(), k.Recv.Len())
	case coll.Gather:
		bytes = k.Send.Len()
	case coll.Scatter, coll.ReduceScatterBlock:
		bytes = k.Recv.Len()
	case coll.Allgather, coll.Alltoall:
		bytes = k.Recv.Len() / size
	case coll.ReduceScatter:
		bytes, shape.OutputBlocks = k.Send.Len(), k.BlockBytes
	case coll.Allgatherv:
		bytes = k.Recv.Len()
	case coll.Alltoallv:
		shape.InputBlocks, shape.OutputBlocks = lengths(k.SendBlocks), lengths(k.RecvBlocks)
	}
	switch shape.Bytes = bytes; op {
	case coll.Gatherv, coll.Allgatherv:
		shape.Bytes, shape.OutputBlocks = k.Send.Len(), lengths(k.RecvBlocks)
	case coll.Scatterv:
		shape.Bytes, shape.InputBlocks = k.Recv.Len(), lengths(k.SendBlocks)
	}
	return shape, bytes
}

func lengths(blocks []datatype.Buffer) (bytes []int) {
	for _, block := range blocks {
		bytes = append(bytes, block.Len())
	}
	return bytes
}
