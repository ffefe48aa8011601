package adapt

import (
	"math"

	"github.com/mica-mpi/mica/params"
)

const (
	defaultBcastSegmentBytes  = 256 << 10
	defaultReduceSegmentBytes = 163740

	// maxBatch bounds how many items a free list makes at once.
	maxBatch = 1 << 14
)

// settings is the component's parameters.
type settings struct {
	priority, verbose *params.Param[int]
	bcast, reduce     flowSettings
	contexts, inbufs  listSettings
}

// flowSettings says how one operation's segments flow.
type flowSettings struct {
	algorithm, segmentBytes, maxSends, maxRecvs *params.Param[int]
	synchronous                                 *params.Param[bool]
}

// listSettings sizes a free list.
type listSettings struct{ min, max, inc *params.Param[int] }

func (s *settings) RegisterParams(r *params.Registrar) {
	s.priority = r.Int(params.Spec{
		Name: "priority",
		Help: "Priority of adapt, which declines unless this is above 0.",
	}, 0, math.MinInt, math.MaxInt)
	s.verbose = r.Verbosity(params.Spec{
		Name: "verbose", Scope: params.Local,
		Help: "Verbosity of adapt: from 10 it logs its set-up and each new tree, from 60 every call.",
	})
	s.bcast = registerFlow(r, "bcast", defaultBcastSegmentBytes)
	s.reduce = registerFlow(r, "reduce", defaultReduceSegmentBytes)
	s.contexts = registerList(r, "context", "contexts (one for each transfer in flight)", bounds{64, 1024, 32})
	s.inbufs = registerList(r, "inbuf", "inbufs (one for each segment that a reduce holds)", bounds{10, 10000, 10})
}

func registerFlow(r *params.Registrar, op string, segmentBytes int) flowSettings {
	spec := func(name string, scope params.Scope, help string) params.Spec {
		name = op + "_" + name
		return params.Spec{Name: name, Synonyms: []string{"i" + name}, Level: 5, Scope: scope, Help: help}
	}
	return flowSettings{
		algorithm: r.Enum(spec("algorithm", params.AllEq,
			"Tree that a "+op+" follows; tuned chooses by ranks and bytes."), int(binomial), shapeNames()...),
		segmentBytes: r.Size(spec("segment_size", params.AllEq,
			"Bytes in a segment of a "+op+"; 0 leaves the data in one."), segmentBytes, 0, math.MaxInt),
		maxSends: r.Int(spec("max_send_requests", params.Local,
			"Most segments of a "+op+" being sent to one peer."), 2, 1, math.MaxInt),
		maxRecvs: r.Int(spec("max_recv_requests", params.Local,
			"Most segments of a "+op+" being received from one peer."), 3, 1, math.MaxInt),
		synchronous: r.Bool(spec("synchronous_send", params.Local,
			"Whether a segment of a "+op+" counts as sent only once its receive is posted."), true),
	}
}

func registerList(r *params.Registrar, list, items string, def bounds) listSettings {
	spec := func(name, help string) params.Spec {
		return params.Spec{Name: list + "_free_list_" + name, Level: 5, Scope: params.Local, Help: help}
	}
	return listSettings{
		min: r.Int(spec("min", "How many "+items+" a communicator makes at first use, up to the maximum."), def.min, 0, maxBatch),
		max: r.Int(spec("max", "Most "+items+" in use on a communicator before calls stall. "+
			"The oldest call may exceed it by one for each peer."), def.max, 1, math.MaxInt),
		inc: r.Int(spec("inc", "How many "+items+" are added when none is free, up to the maximum."), def.inc, 1, maxBatch),
	}
}

func (s *listSettings) in(v *params.Values) bounds {
	return bounds{min: s.min.In(v), max: s.max.In(v), inc: s.inc.In(v)}
}
