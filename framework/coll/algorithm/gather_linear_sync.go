package algorithm

// GatherLinearSync has the root invite one rank after another, so that no block
// arrives unexpected. A rank answers with a first segment of SegmentBytes and
// then the rest of its block; the root invites the next as soon as the first
// segment is in.
//
//	Cost: (p-1)(2α + bβ).
var GatherLinearSync = &Algorithm{name: "GatherLinearSync", uses: SegmentBytes, build: gatherLinearSync}

func gatherLinearSync(p *plan) {
	firstBytes := p.Bytes
	if p.tuning.SegmentBytes > 0 {
		firstBytes = min(p.Bytes, p.tuning.SegmentBytes)
	}
	restBytes := p.Bytes - firstBytes
	if p.Rank != p.Root {
		invited := p.Receive(p.Root, signal)
		p.After(p.Send(p.Root, input(firstBytes)), invited)
		if restBytes > 0 {
			p.After(p.Send(p.Root, input(p.Bytes).Slice(firstBytes, restBytes)), invited)
		}
		return
	}
	var answered []stepID
	for distance := 1; distance < p.Size; distance++ {
		peer := p.ahead(distance)
		block := p.outputSide().block(peer)
		answer := p.Receive(peer, block.Slice(0, firstBytes))
		if restBytes > 0 {
			p.Receive(peer, block.Slice(firstBytes, restBytes))
		}
		p.After(p.Send(peer, signal), answered...)
		answered = []stepID{answer}
	}
	p.keepContribution()
}
