package sm

import "github.com/mica-mpi/mica/framework/coll"

// Ranks form groups of eight, whose first ranks combine their groups' posts and
// form groups in turn. The top group is not led: whoever needs the result reads
// all of its posts and combines them straight into the output. Up to eight ranks,
// that is the whole algorithm. Beyond, Allreduce's result goes back down the tree.
// Barrier is the same with no data. Operands stay in rank order.
//
// Cost: one round of waiting and n + (p-1)n for p ≤ 8; otherwise at most
// 2⌈log₈ p⌉ - 1 rounds, and 7n at each level.
var (
	reductionTree = &method{name: "shared_tree", run: (*team).reduceByTree}
	barrierTree   = &method{name: "shared_tree", run: (*team).barrier}
)

const radix = 8

// reductionPiece is the most whole elements that a slot holds.
func (t *team) reductionPiece(a *coll.Args) int {
	if a.Bytes <= t.slotBytes {
		return t.slotBytes
	}
	return t.slotBytes - t.slotBytes%a.Kernel.ElementBytes()
}

func (t *team) barrier(a *coll.Args) error {
	if t.size > radix {
		return t.reducePiece(a, 0, 0, true)
	}
	// What reducePiece would do, without the steps that have no data to work on.
	if _, err := t.claim(0); err != nil {
		return err
	}
	t.post()
	for ahead := 1; ahead < t.size; ahead++ {
		if _, err := t.read(t.peer(ahead), 0); err != nil {
			return err
		}
	}
	t.heardFromAll()
	return nil
}

func (t *team) reduceByTree(a *coll.Args) error {
	own, _ := a.Send.Contiguous()
	if result, _ := a.Recv.Contiguous(); t.size <= radix && a.Operation == coll.Allreduce && min(len(own), len(result)) > 0 && a.Bytes <= t.slotBytes {
		// What reducePiece would do, without the steps for other levels, roots and layouts.
		post, err := t.claim(a.Bytes)
		if err != nil {
			return err
		}
		copy(post, own)
		t.post()
		if err = t.fold(a, result[:a.Bytes], own[:a.Bytes], members{0, t.size, 1}, a.Bytes, 0); err == nil {
			t.heardFromAll()
		}
		return err
	}
	if a.Bytes <= t.slotBytes {
		return t.reducePiece(a, 0, a.Bytes, a.Operation == coll.Allreduce)
	}
	return t.inPieces(a.Bytes, t.reductionPiece(a), func(offset, bytes int) error {
		return t.reducePiece(a, offset, bytes, a.Operation == coll.Allreduce)
	})
}

// reducePiece reduces one piece, for every rank or for the root alone.
func (t *team) reducePiece(a *coll.Args, offset, bytes int, forAll bool) error {
	topStride := 1
	for topStride*radix < t.size {
		topStride *= radix
	}
	own, stride, err := t.combineGroups(a, offset, bytes, topStride, forAll)
	if err != nil {
		return err
	}
	onTop := stride == topStride
	var result []byte
	if forAll && onTop || !forAll && t.rank == a.Root {
		result = t.output(a, offset, bytes)
		if !onTop {
			own = nil
		}
		if err := t.fold(a, result, own, members{0, t.size, topStride}, bytes, 0); err != nil {
			return err
		}
		t.deliver(a, result, offset)
	}
	if topStride == 1 && result != nil {
		t.heardFromAll()
	}
	if !forAll || topStride == 1 {
		return nil
	}

	t.next()
	if !onTop {
		if result, err = t.read(t.rank-t.rank%(stride*radix), bytes); err != nil {
			return err
		}
		a.Recv.UnpackAt(result, offset)
	}
	if stride == 1 {
		return nil
	}
	post, err := t.claim(bytes)
	if err == nil {
		copy(post, result)
		t.post()
	}
	return err
}

// combineGroups posts this rank's operand, combined with those of the groups that
// it leads. It returns that, and the distance between the ranks of the group in
// which it only follows.
func (t *team) combineGroups(a *coll.Args, offset, bytes, topStride int, forAll bool) (own []byte, stride int, err error) {
	memory, contiguous := input(a).Contiguous()
	usable := contiguous && !a.InPlace // as an operand, while the output is written
	if usable && !forAll && topStride == 1 && t.rank == a.Root {
		return memory[offset:][:bytes], 1, nil // nobody else would read it
	}
	if own, err = t.claim(bytes); err != nil {
		return nil, 0, err
	}
	input(a).PackAt(own, offset)
	for stride = 1; stride < topStride && t.rank%(stride*radix) == 0; stride *= radix {
		group := members{t.rank, min(t.rank+stride*radix, t.size), stride}
		if err := t.fold(a, own, own, group, bytes, 0); err != nil {
			return nil, 0, err
		}
	}
	t.post()
	if usable && stride == 1 {
		own = memory[offset:][:bytes] // which no other core is reading
	}
	return own, stride, nil
}
