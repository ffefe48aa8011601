package framework

// A component can exchange messages of its own with its instances on other ranks, over
// whichever btl reaches them. They need no matching receive and belong to no
// communicator: the target's progress engine hands them over, with no call from its
// application.

// HandleMessages has handler called inside the engine (see [Poller]) for each message
// that this component sends here, from any rank, this one included. Those from one peer
// come in the order sent. data is valid only during the call.
//
// Call it from Open. A message that finds no handler, as on a rank where the component
// is absent, is dropped. A second call replaces the handler, and nil removes it.
func (e *Env) HandleMessages(handler func(peer int, header [2]uint64, data []byte)) {
	e.open().Messenger.Handle(handler)
}

// SendMessage sends header, which is the component's to define, and data of any length
// to this component on peer. Call it inside the engine, but not from a btl's Send or
// Connect. It never blocks: a message waits here while the btl is full, or until
// start-up has opened every rank's components.
//
// done is called once, inside the engine and after SendMessage has returned, when the
// btl has taken the message or the peer has failed; data must not change until then.
// Wait for it to bound what waits here. If done is nil, data may be changed at once.
//
// Finalize does not wait for such messages.
func (e *Env) SendMessage(peer int, header [2]uint64, data []byte, done func(error)) {
	e.open().Messenger.Send(peer, header, data, done)
}

// OnPeerDeath has f called inside the engine, once for each death that this rank has
// noticed or will notice, until remove is called. cause matches errs.ErrProcFailed, and
// no message from peer is handled afterwards. A rank is sure to notice only the deaths
// of peers that it has exchanged a message with or, under mpi_ft_enable, of all. Both
// functions may be called inside the engine or outside.
func (e *Env) OnPeerDeath(f func(peer int, cause error)) (remove func()) {
	return e.open().Messenger.OnDeath(f)
}
