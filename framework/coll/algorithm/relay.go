package algorithm

// relay orders signals, which carry no data from which to infer an order: each
// is sent only once all that were expected before it have arrived.
type relay struct {
	*plan
	awaited []stepID // the last send, and the receives since
}

func (r *relay) hear(peer int) { r.awaited = append(r.awaited, r.Receive(peer, signal)) }

func (r *relay) tell(peer int) {
	send := r.Send(peer, signal)
	r.After(send, r.awaited...)
	r.awaited = append(r.awaited[:0], send)
}
