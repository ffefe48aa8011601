package sm

import (
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
)

// members is the ranks from first up to end, stride apart.
type members struct{ first, end, stride int }

// fold combines into result, in rank order, the bytes at offset in the members'
// posts, which are postBytes long. own stands in for this rank's. It may be result
// itself only if this rank is the first.
func (t *team) fold(a *coll.Args, result, own []byte, m members, postBytes, offset int) error {
	var sum []byte
	for rank := m.first; rank < m.end; rank += m.stride {
		operand := own
		if rank != t.rank {
			post, err := t.read(rank, postBytes)
			if err != nil {
				return err
			}
			operand = post[offset:][:len(result)]
		}
		if rank != m.first && len(result) > 0 {
			if err := a.Kernel.Apply(result, sum, operand); err != nil {
				return err
			}
			operand = result
		}
		sum = operand
	}
	return nil
}

// output returns where to build a piece of the result: in the receive buffer
// itself if it is contiguous. Follow it with deliver.
func (t *team) output(a *coll.Args, offset, bytes int) []byte {
	if bytes == 0 {
		return []byte{}
	}
	if memory, contiguous := a.Recv.Contiguous(); contiguous {
		return memory[offset:][:bytes]
	}
	t.stage = slices.Grow(t.stage[:0], bytes)
	return t.stage[:bytes]
}

func (*team) deliver(a *coll.Args, result []byte, offset int) {
	if _, contiguous := a.Recv.Contiguous(); !contiguous {
		a.Recv.UnpackAt(result, offset)
	}
}
