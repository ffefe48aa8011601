package sm

import (
	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
)

// Every rank posts its block once, and reads every other rank's.
//
// Cost: one round of waiting a slot, and (p+1)b for blocks of b bytes.
var allgatherShared = &method{name: "shared_blocks", run: (*team).allgather}

// Every rank posts a piece of each of its blocks, and reads its own piece from
// every other rank's post.
//
// Cost: one round of waiting a slot, and (2p-1)b for blocks of b bytes.
var alltoallShared = &method{name: "shared_blocks", run: (*team).alltoall}

func (t *team) alltoallPiece() int { return slotBytesFor(t.size) / (t.size - 1) &^ 63 }

// peer returns the rank that many ahead. Starting from there, ranks read from
// different boards at any one time.
func (t *team) peer(ahead int) int {
	if rank := t.rank + ahead; rank < t.size {
		return rank
	}
	return t.rank + ahead - t.size
}

func (t *team) allgather(a *coll.Args) error {
	return t.inPieces(a.Bytes, t.slotBytes, func(offset, bytes int) error {
		home, from := t.rank*a.Bytes+offset, offset
		if a.InPlace {
			from = home
		}
		if _, err := t.postPacked(input(a), from, bytes); err != nil {
			return err
		}
		keepOwn(a, home, from, bytes)
		for ahead := 1; ahead < t.size; ahead++ {
			rank := t.peer(ahead)
			piece, err := t.read(rank, bytes)
			if err != nil {
				return err
			}
			a.Recv.UnpackAt(piece, rank*a.Bytes+offset)
		}
		t.heardFromAll()
		return nil
	})
}

func (t *team) alltoall(a *coll.Args) error {
	return t.inPieces(a.Bytes, t.alltoallPiece(), func(offset, bytes int) error {
		// Piece i of a post is for the rank i+1 ahead of its owner.
		postBytes := bytes * (t.size - 1)
		post, err := t.claim(postBytes)
		if err != nil {
			return err
		}
		for ahead := 1; ahead < t.size; ahead++ {
			input(a).PackAt(post[(ahead-1)*bytes:][:bytes], t.peer(ahead)*a.Bytes+offset)
		}
		t.post()
		keepOwn(a, t.rank*a.Bytes+offset, t.rank*a.Bytes+offset, bytes)
		for behind := 1; behind < t.size; behind++ {
			rank := t.peer(t.size - behind)
			theirs, err := t.read(rank, postBytes)
			if err != nil {
				return err
			}
			a.Recv.UnpackAt(theirs[(behind-1)*bytes:][:bytes], rank*a.Bytes+offset)
		}
		t.heardFromAll()
		return nil
	})
}

// keepOwn copies a piece of this rank's own block, while the others are posting.
func keepOwn(a *coll.Args, to, from, bytes int) {
	if !a.InPlace {
		datatype.Copy(datatype.Span{Buffer: a.Recv, Offset: to, Bytes: bytes}, datatype.Span{Buffer: a.Send, Offset: from, Bytes: bytes})
	}
}
