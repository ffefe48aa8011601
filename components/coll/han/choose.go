package han

import (
	"github.com/mica-mpi/mica/components/coll/han/internal/pipeline"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/framework/coll/algorithm"
	"github.com/mica-mpi/mica/framework/coll/schedule"
	"github.com/mica-mpi/mica/params"
)

// operations has han's algorithms for each operation that it fills.
var operations = [...]struct {
	// byLevels adds a call's steps to a sequence.
	byLevels func(*sequence)
	pipeline pipeline.Algorithm
}{
	coll.Barrier:            {barrier, nil},
	coll.Bcast:              {bcast, pipeline.Bcast},
	coll.Reduce:             {reduceToRoot, pipeline.Reduce},
	coll.Allreduce:          {allreduce, pipeline.Allreduce},
	coll.Allgather:          {allgather, pipeline.Allgather},
	coll.Allgatherv:         {allgather, pipeline.Allgather},
	coll.ReduceScatter:      {reduceScatter, pipeline.ReduceScatter},
	coll.ReduceScatterBlock: {reduceScatter, pipeline.ReduceScatter},
	coll.Gather:             {gather, nil},
	coll.Gatherv:            {gatherv, nil},
	coll.Scatter:            {scatter, nil},
	coll.Scatterv:           {scatterv, nil},
	coll.Alltoall:           {alltoall, nil},
}

// method is how a call is served. Its value names it in metrics.
type method string

const (
	byLevels   method = "two_level"
	pipelined  method = "pipeline"
	handedDown method = "handed down"
)

func (m *module) choose(a *coll.Args) method {
	op, where := a.Operation, m.placement()
	ordered := op.Reduces() && !a.Op.Commutative()
	switch {
	case ordered && !where.InOrder, m.tunedOthers(a.Params, m.comm.Params()):
		return handedDown
	case op == coll.Gather || op == coll.Scatter:
		if a.Bytes >= m.gatherBytes.In(a.Params) {
			return handedDown
		}
	case op == coll.Alltoall:
		if a.Bytes*where.MostMembers >= m.alltoallBytes.In(a.Params) || a.Bytes > alltoallLeaderBytes/m.comm.Size()/where.MostMembers {
			return handedDown
		}
	case ordered && (op == coll.ReduceScatter || op == coll.ReduceScatterBlock):
	case op == coll.Allreduce && len(where.Members) <= starNodes:
		if a.Bytes*len(where.Members) >= max(1, m.pipelineBytes.In(a.Params)) {
			return pipelined
		}
	case operations[op].pipeline != nil && m.totalBytes(a) >= max(1, m.pipelineBytes.In(a.Params)):
		return pipelined
	}
	return byLevels
}

// totalBytes returns the size of all blocks of a call that can be pipelined.
func (m *module) totalBytes(a *coll.Args) int {
	if a.Operation == coll.Allgather || a.Operation == coll.ReduceScatterBlock {
		return a.Bytes * m.comm.Size()
	}
	return a.Bytes
}

func (m *module) choosePipeline(a *coll.Args, _ algorithm.Shape) algorithm.Choice {
	op, where := a.Operation, m.placement()
	tuning := pipeline.Tuning{SegmentBytes: m.segmentParam(op).In(a.Params), Senders: m.senders.In(a.Params)}
	if tuning.SegmentBytes == 0 {
		tuning.SegmentBytes = defaultSegmentBytes(op, m.totalBytes(a), len(where.Members))
	}
	m.log().Info("chose", "operation", op.String(), "comm", m.comm.Name(), "bytes", a.Bytes,
		"algorithm", pipelined, "segsize", tuning.SegmentBytes, "senders", tuning.Senders)
	build := func(b *schedule.Builder, shape algorithm.Shape, _ algorithm.Tuning) {
		operations[op].pipeline.Build(b, shape, where, tuning)
	}
	return algorithm.Choice{Algorithm: algorithm.New(algorithm.Definition{Name: string(pipelined), Build: build})}
}

func (s *settings) segmentParam(op coll.Operation) *params.Param[int] {
	switch op {
	case coll.Bcast:
		return s.bcastSegment
	case coll.Reduce:
		return s.reduceSegment
	case coll.Allreduce:
		return s.allreduceSegment
	case coll.Allgather, coll.Allgatherv:
		return s.allgatherSegment
	default:
		return s.reduceScatterSegment
	}
}
