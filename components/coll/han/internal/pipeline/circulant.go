package pipeline

import "slices"

// The senders exchange parts of a segment, one for each node, at distances that halve or
// double round the ring of nodes. For any N that takes ⌈lg N⌉ rounds, in which each sends
// and receives N-1 parts in all. (Träff, "Optimal, Non-pipelined Reduce-scatter and
// Allreduce Algorithms", 2024.)

// round pairs the parts of the nodes from distance ahead with those of as many from this one.
type round struct{ distance, parts int }

func (p *plan) halvingRounds() (rounds []round) {
	for held := len(p.Members); held > 1; held = (held + 1) / 2 {
		rounds = append(rounds, round{distance: (held + 1) / 2, parts: held / 2})
	}
	return rounds
}

// reduceScatterAcross leaves this node's part of data combined over all nodes. start gives
// the offset of a node's part, and for the number of nodes the end of the last.
func (p *plan) reduceScatterAcross(data ref, start func(node int) int) {
	for _, r := range p.halvingRounds() {
		for _, given := range p.parts(data, start, r.distance, r.parts) {
			p.Send(p.senderAhead(r.distance), given)
		}
		for _, kept := range p.parts(data, start, 0, r.parts) {
			arrival := p.take(kept.Bytes)
			p.Receive(p.senderAhead(-r.distance), arrival)
			p.Reduce(kept, kept, arrival)
		}
	}
}

// allgatherAcross fills in the other nodes' parts of data.
func (p *plan) allgatherAcross(data ref, start func(node int) int) {
	for _, r := range slices.Backward(p.halvingRounds()) {
		for _, held := range p.parts(data, start, 0, r.parts) {
			p.Send(p.senderAhead(-r.distance), held)
		}
		for _, missing := range p.parts(data, start, r.distance, r.parts) {
			p.Receive(p.senderAhead(r.distance), missing)
		}
	}
}

func (p *plan) senderAhead(distance int) int {
	return p.sender((p.node + distance + len(p.Members)) % len(p.Members))
}

// parts returns the parts of count nodes from distance ahead: one range, two where they
// pass the last node, and none that is empty.
func (p *plan) parts(data ref, start func(node int) int, distance, count int) []ref {
	nodes := len(p.Members)
	first := (p.node + distance) % nodes
	end := min(first+count, nodes)
	ranges := []ref{data.Slice(start(first), start(end)-start(first)), data.Slice(0, start(first+count-end))}
	return slices.DeleteFunc(ranges, func(r ref) bool { return r.Bytes == 0 })
}
