package comm

import (
	"math/bits"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/internal/match"
	"github.com/mica-mpi/mica/internal/request"
)

// Combine is Mica's own collective, which needs no component: it merges every
// member's bytes, in order, and returns the result to all. On an
// intercommunicator the members are both groups, the one whose rank 0 has the
// lower world rank first. merge may reuse its arguments.
//
// It goes up and down a binomial tree, so a rank meets few peers.
func (c *Call) Combine(mine []byte, merge func(lower, higher []byte) []byte) ([]byte, error) {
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
			theirs, err := c.receiveAny(peerAt(position + distance))
			if err != nil {
				return nil, err
			}
			mine = merge(mine, theirs)
		}
	}
	if size > 1 {
		theirs, err := c.swap(peerAt(position^distance), mine)
		switch {
		case err != nil:
			return nil, err
		case distance < half:
			mine = theirs
		case position == 0:
			mine = merge(mine, theirs)
		default:
			mine = merge(theirs, mine)
		}
	}
	for distance /= 2; distance > 0; distance /= 2 {
		if position+distance < size {
			if err := c.sendBytes(peerAt(position+distance), mine); err != nil {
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

// Combine is Call.Combine in a new call.
func (c *Comm) Combine(mine []byte, merge func(lower, higher []byte) []byte) ([]byte, error) {
	return c.NewCall().Open().Combine(mine, merge)
}

// Concatenate is the merge that gathers.
func Concatenate(lower, higher []byte) []byte {
	return append(lower[:len(lower):len(lower)], higher...)
}

func (c *Call) sendBytes(peer int, bytes []byte) error {
	return c.Exchange(peer, datatype.Bytes(bytes).Span(), ProcNull, datatype.Span{}, 0)
}

// receiveAny receives a message of any size.
func (c *Call) receiveAny(peer int) ([]byte, error) {
	probe := match.Post{Found: new(match.Found)}
	if err := c.describe(&probe, match.Probe, peer, 0, &datatype.Span{}); err != nil {
		return nil, err
	}
	found, err := c.Comm.Matcher.Perform(&probe)
	if err != nil {
		c.abandonFromOutside(err)
		return nil, err
	}
	bytes := make([]byte, found.Bytes)
	return bytes, c.Exchange(ProcNull, datatype.Span{}, peer, datatype.Bytes(bytes).Span(), 0)
}

// Swap trades bytes with one peer that calls it with the same tag. It stands
// outside the order of calls, and apart from the application's messages.
func (c *Comm) Swap(peer int, tag int32, mine []byte) ([]byte, error) {
	return c.SideCall(match.PairCall|uint64(tag)).swap(peer, mine)
}

// swap sends bytes to a peer while it receives any number from it.
func (c *Call) swap(peer int, mine []byte) ([]byte, error) {
	var send match.Post
	data := datatype.Bytes(mine).Span()
	if err := c.describe(&send, match.Send, peer, 0, &data); err != nil {
		return nil, err
	}
	send.Blocking = true
	sent := new(struct {
		request.Record
		outcome request.Outcome
	})
	sent.Outcome = &sent.outcome
	c.Comm.Matcher.Start(&sent.Record, &send)
	theirs, err := c.receiveAny(peer)
	if c.Comm.Engine.Await(&sent.Event); err == nil && sent.Err != nil {
		err = sent.Err
		c.abandonFromOutside(err)
	}
	return theirs, err
}
