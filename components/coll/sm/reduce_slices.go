package sm

import "github.com/mica-mpi/mica/framework/coll"

// Every rank posts a slot's worth of its operand, combines its own slice of all
// the posts, and posts that. Whoever needs the result then collects the slices.
// Operands stay in rank order, and each is combined by one rank only.
//
// Cost: two rounds of waiting a slot, and 3n whatever p is.
var reductionSlices = &method{name: "shared_slices", run: (*team).reduceBySlices}

// slice returns rank's share of bytes, in whole elements.
func (t *team) slice(a *coll.Args, rank, bytes int) (start, end int) {
	element := a.Kernel.ElementBytes()
	elements := bytes / element
	return elements * rank / t.size * element, elements * (rank + 1) / t.size * element
}

func (t *team) reduceBySlices(a *coll.Args) error {
	return t.inPieces(a.Bytes, t.reductionPiece(a), func(offset, bytes int) error {
		start, end := t.slice(a, t.rank, bytes)
		operand, err := t.postPacked(input(a), offset, bytes)
		if err != nil {
			return err
		}
		// The result goes in our next post, while we still read the others' present one.
		t.stamp++
		result, err := t.claim(end - start)
		t.stamp--
		if err == nil {
			err = t.fold(a, result, operand[start:end], members{0, t.size, 1}, bytes, start)
		}
		if err != nil {
			return err
		}
		t.heardFromAll()
		t.next()
		t.post()

		if a.Operation == coll.Reduce && t.rank != a.Root {
			return nil
		}
		a.Recv.UnpackAt(result, offset+start)
		for ahead := 1; ahead < t.size; ahead++ {
			rank := t.peer(ahead)
			start, end := t.slice(a, rank, bytes)
			theirs, err := t.read(rank, end-start)
			if err != nil {
				return err
			}
			a.Recv.UnpackAt(theirs, offset+start)
		}
		t.heardFromAll()
		return nil
	})
}
