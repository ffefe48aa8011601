package sm

import "github.com/mica-mpi/mica/framework/coll"

// The root posts the buffer a slot at a time, and all others copy each out while
// it posts the next. The caches do the fanning out.
//
// Cost: n on every rank, and no waiting for the root unless it runs out of slots.
var bcastPipeline = &method{name: "shared_pipeline", run: (*team).bcast}

func (t *team) bcast(a *coll.Args) error {
	if a.Bytes <= t.slotBytes {
		return t.bcastPiece(a, 0, a.Bytes)
	}
	return t.inPieces(a.Bytes, t.slotBytes, func(offset, bytes int) error { return t.bcastPiece(a, offset, bytes) })
}

// announce has the others compare their calls with the root's.
func (t *team) announce(a *coll.Args) error { return t.bcastPiece(a, 0, 0) }

func (t *team) bcastPiece(a *coll.Args, offset, bytes int) error {
	if t.rank == a.Root {
		_, err := t.postPacked(a.Recv, offset, bytes)
		return err
	}
	piece, err := t.read(a.Root, bytes)
	a.Recv.UnpackAt(piece, offset)
	return err
}
