package adapt

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll/tree"
)

// maxPresizedBytes bounds the memory of an inbuf that no call has yet asked for.
const maxPresizedBytes = 256 << 10

// resources is what the calls on a communicator share.
type resources struct {
	active   line // oldest first; no child, since that may wait for a later call
	contexts freeList[transfer]
	inbufs   freeList[inbuf]
	trees    map[treeKey]tree.Node

	// inbufBytes is the size at which inbufs are made: the latest reduce's segment.
	inbufBytes int
	// staging holds a segment of this rank's operand, if that needs packing.
	staging inbuf
}

type treeKey struct {
	shape shape
	root  int
}

// inbuf holds one segment of a reduction.
type inbuf struct{ data []byte }

func (b *inbuf) resize(bytes int) { b.data = slices.Grow(b.data[:0], bytes)[:bytes] }

func (m *module) setUp() {
	res := &resources{trees: map[treeKey]tree.Node{}}
	res.contexts.bounds, res.contexts.create = m.settings.contexts.in(m.comm.Params()), newTransfer
	res.inbufs.bounds = m.settings.inbufs.in(m.comm.Params())
	res.inbufs.create = func() *inbuf { return &inbuf{make([]byte, min(res.inbufBytes, maxPresizedBytes))} }
	m.resources = res
	m.log.Info("set up", "comm", m.comm.Name(), "contexts", res.contexts.bounds, "inbufs", res.inbufs.bounds)
}

// node returns this rank's place in a tree.
func (m *module) node(s shape, root int) tree.Node {
	key := treeKey{s, root}
	node, ok := m.resources.trees[key]
	if !ok {
		node = shapes[s].place(m.comm.Rank(), m.comm.Size(), root)
		m.resources.trees[key] = node
		m.log.Info("built a tree", "comm", m.comm.Name(), "tree", s.String(), "root", root,
			"parent", node.Parent, "children", node.Children)
	}
	return node
}

// resume retries the stalled calls that may be able to go on. A retry either
// ends the stall or uses up the room, so the loops end.
func (res *resources) resume() {
	if oldest := res.active.first(); oldest != nil && oldest.inStalled.line != nil {
		oldest.retry()
	}
	for res.contexts.hasRoom() && res.contexts.stalled.first() != nil {
		res.contexts.stalled.first().retry()
	}
	for res.inbufs.hasRoom() && res.inbufs.stalled.first() != nil {
		res.inbufs.stalled.first().retry()
	}
}
