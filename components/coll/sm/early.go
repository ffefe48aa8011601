package sm

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// Mapping a segment costs as much as a few hundred small calls, and many communicators
// are freed after a few. So the first small calls go by messages, up and down the tree
// of reductionTree, and give the same bits. Those that move data only compare the
// ranks' calls that way, and are then handed down.
//
// Cost: 2⌈log₈ p⌉ rounds of messages.
const (
	earlyCalls = 32
	earlyBytes = 1 << 10
	earlyName  = "message_tree"
)

// serveEarly serves a call before the segment is shared, or reports that it is time to
// share it. Even then the ranks have compared their calls, and so all do.
func (t *team) serveEarly(a *coll.Args, m *method, next coll.BlockingFunc) (served bool, err error) {
	served = a.Sequence() <= earlyCalls && a.Bytes <= earlyBytes && m != reductionSlices
	if served && m == reductionTree {
		a.SetAlgorithm(earlyName)
		return true, t.reduceByMessages(a, a.Bytes)
	}
	if err = t.reduceByMessages(a, 0); err != nil || !served {
		return err != nil, err
	}
	if m == barrierTree {
		a.SetAlgorithm(earlyName)
		return true, nil
	}
	return true, next(a)
}

func (t *team) reduceByMessages(a *coll.Args, bytes int) error {
	memory := make([]byte, 2*bytes)
	sum, operand := memory[:bytes], memory[bytes:]
	data := datatype.Bytes(sum).Span()
	input(a).PackAt(sum, 0)

	stride := 1
	for ; stride < t.size && t.rank%(stride*radix) == 0; stride *= radix {
		for rank := t.rank + stride; rank < min(t.rank+stride*radix, t.size); rank += stride {
			if err := a.RecvFrom(rank, 0, datatype.Bytes(operand).Span()); err != nil {
				return err
			}
			if err := a.Kernel.Apply(sum, sum, operand); err != nil {
				return err
			}
		}
	}
	if t.rank != 0 {
		leader := t.rank - t.rank%(stride*radix)
		if err := a.Exchange(leader, data, leader, datatype.Bytes(operand).Span(), 0); err != nil {
			return err
		}
		copy(sum, operand)
	}
	for stride /= radix; stride > 0; stride /= radix {
		for rank := t.rank + stride; rank < min(t.rank+stride*radix, t.size); rank += stride {
			if err := a.SendTo(rank, 0, data); err != nil {
				return err
			}
		}
	}
	if a.Operation == coll.Allreduce || a.Operation == coll.Reduce && t.rank == a.Root {
		a.Recv.UnpackAt(sum, 0)
	}
	return nil
}
