package algorithm

// exchange is the messages of an Alltoall, by distance: at distance d a rank
// sends to the rank d ahead, and receives from the rank d behind.
type exchange struct {
	*plan
	saved map[int]ref // by peer, the blocks that are overwritten before they leave
}

func (p *plan) newExchange() exchange { return exchange{p, make(map[int]ref)} }

// swap adds the two messages of one distance. Distances must ascend from 1.
//
// In place, the block received at distance d is the one sent at distance p-d,
// so the first half of the distances each save a block in scratch.
func (e exchange) swap(distance int) (send, receive stepID) {
	to, from := e.ahead(distance), e.ahead(-distance)
	incoming := e.outputSide().block(from)
	if e.InPlace && 2*distance <= e.Size {
		e.saved[from] = e.Scratch(incoming.Bytes)
		e.Copy(e.saved[from], incoming)
	}
	outgoing, ok := e.saved[to]
	if !ok {
		outgoing = e.outgoing(to)
	}
	return e.Send(to, outgoing), e.Receive(from, incoming)
}

// outgoing returns where the block of an Alltoall for a peer starts out.
func (p *plan) outgoing(peer int) ref {
	if p.InPlace {
		return p.outputSide().block(peer)
	}
	return p.inputSide().block(peer)
}

// keepOwnBlock copies the block that an Alltoall sends from a rank to itself.
// If the caller gave it two sizes it goes as a message instead, and so fails
// as it would between two ranks.
func (p *plan) keepOwnBlock() {
	dst, src := p.outputSide().block(p.Rank), p.outgoing(p.Rank)
	if dst.Bytes == src.Bytes {
		p.Copy(dst, src)
		return
	}
	p.Receive(p.Rank, dst)
	p.Send(p.Rank, src)
}

// exchangeAll is an Alltoall with at most MaxRequests sends and as many
// receives in flight.
func exchangeAll(p *plan) {
	e := p.newExchange()
	sends, receives := window{limit: p.tuning.MaxRequests}, window{limit: p.tuning.MaxRequests}
	for distance := 1; distance < p.Size; distance++ {
		send, receive := e.swap(distance)
		sends.admit(p, send)
		receives.admit(p, receive)
	}
	p.keepOwnBlock()
}
