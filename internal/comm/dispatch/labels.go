package dispatch

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/comm"
	"github.com/mica-mpi/mica/internal/typesig"
)

// unevenLabels returns the labels of a call that moves blocks whose sizes, and so
// perhaps whose types, differ between the ranks or the sides.
func unevenLabels(a *coll.Args, inter bool) (labels comm.Labels) {
	switch {
	case a.Operation == coll.Alltoallw || a.Operation == coll.NeighborAlltoallw:
		return comm.Labels{Labelling: comm.ByBuffer}
	case inter:
		labels.Labelling = comm.AcrossGroups
	}
	// A rank with one side only may still forward the data of others.
	sent, expected := kindOf(&a.Send, a.SendBlocks), kindOf(&a.Recv, a.RecvBlocks)
	if sent == typesig.None {
		sent = expected
	} else if expected == typesig.None {
		expected = sent
	}
	labels.Sent, labels.Expected = typesig.Moved(sent), typesig.Moved(expected)
	return labels
}

// kindOf returns the kind of a side, or None if that has no data.
func kindOf(whole *datatype.Buffer, blocks []datatype.Buffer) typesig.Kind {
	for i := 0; whole.Count() == 0; i++ {
		if i == len(blocks) {
			return typesig.None
		}
		whole = &blocks[i]
	}
	return typesig.ContentOf(whole.Type()).Kind
}
