package han

import (
	"math"
	"slices"

	"github.com/mica-mpi/mica/params"
)

// defaultPriority is Open MPI's: above tuned, and below sm, which serves only one node.
const defaultPriority = 35

type settings struct {
	priority, verbose *params.Param[int]

	pipelineBytes, gatherBytes, alltoallBytes     *params.Param[int]
	bcastSegment, reduceSegment, allreduceSegment *params.Param[int]
	allgatherSegment, reduceScatterSegment        *params.Param[int]
	senders                                       *params.Param[int]

	// tuning lists those that shape a call.
	tuning []*params.Param[int]
}

func (s *settings) RegisterParams(r *params.Registrar) {
	s.priority = r.Int(params.Spec{
		Name: "priority",
		Help: "Priority of the hierarchical collectives. A negative one declines.",
	}, defaultPriority, math.MinInt, math.MaxInt)
	s.verbose = r.Verbosity(params.Spec{
		Name: "verbose", Scope: params.Local,
		Help: "Verbosity of han: from 10 it logs each communicator's nodes, and each pipeline that it builds.",
	})

	size := func(name string, def int, help string) *params.Param[int] {
		param := r.Size(params.Spec{Name: name, Level: 5, Scope: params.AllEq, Help: help}, def, 0, math.MaxInt)
		s.tuning = append(s.tuning, param)
		return param
	}
	segment := func(op string) *params.Param[int] {
		return size(op+"_segsize", 0, "Bytes in a segment of a pipelined "+op+"; 0 chooses by the bytes and the nodes.")
	}
	s.pipelineBytes = size("pipeline_threshold", defaultPipelineBytes,
		"Bytes, of all blocks together, from which a bcast, allgather or reduction is pipelined. An allreduce on up to 8 nodes counts once for each.")
	s.gatherBytes = size("gather_threshold", defaultGatherBytes,
		"Bytes from which a block of a gather or scatter goes straight between its rank and the root.")
	s.alltoallBytes = size("alltoall_threshold", defaultAlltoallBytes,
		"Bytes, of the blocks from one rank to the fullest node, from which an alltoall is handed down.")
	s.bcastSegment, s.reduceSegment, s.allreduceSegment = segment("bcast"), segment("reduce"), segment("allreduce")
	s.allgatherSegment, s.reduceScatterSegment = segment("allgather"), segment("reduce_scatter")
	s.senders = r.Int(params.Spec{
		Name: "senders", Level: 5, Scope: params.AllEq,
		Help: "How many ranks of each node take turns to send and receive a pipeline's segments.",
	}, defaultSenders, 1, math.MaxInt)
	s.tuning = append(s.tuning, s.senders)
}

// tunedOthers reports whether a request's Info has changed the coll parameters of its
// communicator, but none of han's.
func (s *settings) tunedOthers(request, comm *params.Values) bool {
	return request != comm && request.Digest("coll") != comm.Digest("coll") &&
		!slices.ContainsFunc(s.tuning, func(p *params.Param[int]) bool { return p.In(request) != p.In(comm) })
}
