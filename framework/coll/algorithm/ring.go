package algorithm

// ringReduceScatter sends each part of operand once round the ring, gathering
// every rank's share of it, so that part r ends on rank r, in result.
func (p *plan) ringReduceScatter(operand ref, at partition, work workspace, result ref) {
	held := at.part(operand, p.ahead(-1))
	for round := 1; round < p.Size; round++ {
		p.Send(p.ahead(1), held)
		part := p.ahead(-1 - round)
		own := at.part(operand, part)
		held = result
		if part != p.Rank {
			held = work(at(part), own.Bytes)
		}
		p.absorb(p.ahead(-1), held, own)
	}
	p.Copy(result, held)
}

// ringAllgather sends each rank's block once round the ring.
func (p *plan) ringAllgather(block func(owner int) ref) {
	for round := range p.Size - 1 {
		p.Send(p.ahead(1), block(p.ahead(-round)))
		p.Receive(p.ahead(-1), block(p.ahead(-round-1)))
	}
}

// ringAllreduce is a reduce-scatter and then an allgather round the ring.
func (p *plan) ringAllreduce(operand, result ref) {
	at := fairParts(operand.Bytes, elementBytes(&p.Scalars), p.Size)
	p.ringReduceScatter(operand, at, result.Slice, at.part(result, p.Rank))
	p.ringAllgather(func(owner int) ref { return at.part(result, owner) })
}
