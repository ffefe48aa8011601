package match

// offers is the rendezvous between this rank and one peer, by send id.
type offers struct {
	sent idList[*op]
	// Sends with a lower id than nextPush have been pushed, or never will be.
	nextPush uint64
	// lastPushed is the highest id pushed, and lastGranted the latest that lacked credit
	// and was granted.
	lastPushed, lastGranted uint64
	// received has the peer's offers that it may still cancel or push.
	received idList[receivedOffer]
}

// receivedOffer is a message that has no receive, or the receive that has granted it.
type receivedOffer struct {
	message *Message
	receive *op
}

func (p *remote) ensureOffers() *offers {
	if p.offers == nil {
		p.offers = new(offers)
	}
	return p.offers
}

// sentOffer returns the send with that id, or nil.
func (p *remote) sentOffer(id uint64) *op {
	if p.offers != nil {
		if o := p.offers.sent.find(id); o != nil {
			return *o
		}
	}
	return nil
}

// receivedOffer returns the peer's offer with that id, or the zero value.
func (p *remote) receivedOffer(id uint64) receivedOffer {
	if p.offers != nil {
		if offer := p.offers.received.find(id); offer != nil {
			return *offer
		}
	}
	return receivedOffer{}
}

// setReceivedOffer records what now holds a new or known offer.
func (p *remote) setReceivedOffer(id uint64, offer receivedOffer) {
	if list := &p.ensureOffers().received; list.accepts(id) {
		list.add(id, offer)
	} else {
		*list.find(id) = offer
	}
}

func (p *remote) removeReceivedOffer(id uint64) {
	if p.offers != nil {
		p.offers.received.remove(id)
	}
}

// forgetOffer takes a send out of its rendezvous.
func (m *Matcher) forgetOffer(p *remote, o *op) {
	p.offers.sent.remove(o.item.id)
	m.offered--
}
