package comm

import (
	"math/bits"
	"sync"

	"github.com/mica-mpi/mica/internal/match"
)

// Combine is Mica's own collective, which needs no component: it merges every
// member's bytes, in order, and returns the result to all. On an
// intercommunicator the members are both groups, the one whose rank 0 has the
// lower world rank first. merge may reuse its arguments.
//
// It goes up and down a binomial tree, so a rank meets few peers.
func (c *Call) Combine(mine []byte, merge func(lower, higher []byte) []byte) (_ []byte, err error) {
	comm := c.Comm
	size, shift := len(comm.Local)+len(comm.Remote), 0
	if len(comm.Remote) > 0 && comm.Remote[0] < comm.Local[0] {
		shift = len(comm.Local)
	}
	peerAt := func(position int) int { return (position + shift) % size }
	position := (comm.Rank + size - shift) % size

	// The two halves of the tree swap their results, which saves a round.
	half := 1 << bits.Len(uint(size-1)) / 2
	distance := 1
	for ; distance < half && position&distance == 0; distance *= 2 {
		if position+distance < size {
			theirs, err := c.exchangeBytes(ProcNull, nil, peerAt(position+distance))
			if err != nil {
				return nil, err
			}
			mine = merge(mine, theirs)
		}
	}
	switch peer := peerAt(position ^ distance); {
	case distance < half:
		if _, err = c.exchangeBytes(peer, mine, ProcNull); err == nil {
			mine, err = c.exchangeBytes(ProcNull, nil, peer)
		}
	case size > 1:
		var theirs []byte
		if theirs, err = c.exchangeBytes(peer, mine, peer); err == nil && position == 0 {
			mine = merge(mine, theirs)
		} else if err == nil {
			mine = merge(theirs, mine)
		}
	}
	if err != nil {
		return nil, err
	}
	for distance /= 2; distance > 0; distance /= 2 {
		if position+distance < size {
			if _, err := c.exchangeBytes(peerAt(position+distance), mine, ProcNull); err != nil {
				return nil, err
			}
		}
	}
	return mine, nil
}

// treeNeighbors returns the positions that Combine exchanges with.
func treeNeighbors(position, size int) (neighbors []int) {
	distance := 1
	for ; distance < size && position&distance == 0; distance *= 2 {
		if position+distance < size {
			neighbors = append(neighbors, position+distance)
		}
	}
	if position != 0 {
		neighbors = append(neighbors, position-distance)
	}
	return neighbors
}

var idleCalls = sync.Pool{New: func() any { return new(Call) }}

// Combine is Call.Combine in a new call. All members must make theirs in the same order.
func (c *Comm) Combine(mine []byte, merge func(lower, higher []byte) []byte) ([]byte, error) {
	number := c.privateCalls.Add(1)
	if c.identity != 0 {
		number = hashedNumber(c.identity, number)
	}
	call := idleCalls.Get().(*Call)
	c.beginPrivate(call, number)
	all, err := call.Combine(mine, merge)
	if c.assembly == nil { // which keeps its calls
		*call = Call{}
		idleCalls.Put(call)
	}
	return all, err
}

// Concatenate is the merge that gathers.
func Concatenate(lower, higher []byte) []byte {
	return append(lower[:len(lower):len(lower)], higher...)
}

// Swap trades bytes with one peer that calls it with the same tag. It stands
// outside the order of calls, and apart from the application's messages.
func (c *Comm) Swap(peer int, tag int32, mine []byte) ([]byte, error) {
	return c.SideCall(match.PairCall|uint64(tag)).exchangeBytes(peer, mine, peer)
}
