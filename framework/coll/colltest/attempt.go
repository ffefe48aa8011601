package colltest

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/mica-mpi/mica/framework/coll"
)

// attempt is a trial on one rank, with its memory.
type attempt struct {
	*trial
	*outline
	driver driver

	// Either region may be nil. The input lies in recv if there is no send.
	send, recv *region
	seed       uint64
}

func newAttempt(t *trial) *attempt {
	a := &attempt{trial: t, outline: t.outline()}
	sendSide, recvSide := sidesOf(t.op)
	scatters := t.op == coll.Scatter || t.op == coll.Scatterv
	inPlace := t.inPlace && !scatters && a.receives || t.op == coll.Bcast

	var send, recv argument
	switch {
	case inPlace:
		send = inPlaceArgument
	case a.sends:
		a.send = newRegion("send", t.data, a.layout(0), a.sendCounts, sendSide != whole && a.scattered())
		send = a.send.argument(sendSide, a.parts(a.send, true))
	}
	switch {
	case a.receives:
		counts, holdsInput := a.recvCounts(), inPlace && a.shares != nil
		if holdsInput {
			counts = a.sendCounts
		}
		a.recv = newRegion("receive", t.data, a.layout(1), counts, recvSide != whole && a.scattered())
		recv = a.recv.argument(recvSide, a.parts(a.recv, holdsInput))
	case scatters && t.inPlace:
		recv = inPlaceArgument
	}
	a.driver = driver{forms: t.bind(send, recv, a.shares), form: t.form}
	return a
}

func (a *attempt) layout(side int) layout {
	if !a.mixed {
		return flat
	}
	return layout(a.me+a.count+side*(1+a.me/4)) % layouts
}

func (a *attempt) scattered() bool { return a.mixed || (a.me+a.count)%2 == 0 }

// parts returns into how many elements a region may be lumped; 0 forbids it.
func (a *attempt) parts(r *region, holdsInput bool) int {
	switch {
	case a.op == coll.ReduceScatter:
		return 0
	case a.op == coll.ReduceScatterBlock && holdsInput:
		return len(a.shares)
	default:
		return len(r.counts)
	}
}

// prepare sets the memory up for a run.
func (a *attempt) prepare(seed uint64) {
	a.seed = seed
	if a.recv != nil {
		a.recv.wipe(2 * a.me)
	}
	input, first := a.recv, a.ownBlock
	if a.send != nil {
		a.send.wipe(2*a.me + 1)
		input, first = a.send, 0
	}
	for block, count := range a.sendCounts {
		input.store(first+block, a.data.input(seed, a.me, block, 0, count))
	}
	for _, r := range []*region{a.send, a.recv} {
		if r != nil {
			copy(r.memory, r.want)
		}
	}
}

// verify compares the memory after a run with what the oracle expects.
func (a *attempt) verify() error {
	var sendErr, recvErr error
	if a.send != nil {
		sendErr = a.send.compare()
	}
	if a.recv != nil {
		a.expect()
		recvErr = a.recv.compare()
	}
	return cmp.Or(sendErr, recvErr)
}

// compareRest checks the input that follows the result of a reduce-scatter in place.
func (a *attempt) compareRest() error {
	if a.shares == nil || a.send != nil {
		return nil
	}
	first, count := a.results[0].count, a.sendCounts[0]
	if bytes.Equal(a.recv.load(0, count)[first*a.data.bytes:], a.data.input(a.seed, a.me, 0, first, count-first)) {
		return nil
	}
	return fmt.Errorf("the receive buffer was changed past the %d elements of the result; use scratch memory instead", first)
}

func (a *attempt) expect() {
	if a.shares != nil && a.send == nil {
		// What follows the result is compareRest's to check.
		a.recv.store(0, a.recv.load(0, a.sendCounts[0]))
	}
	for block, r := range a.results {
		if len(r.from) == 0 {
			continue
		}
		want := r.value(a.data, a.seed)
		if a.data.inexact {
			got := a.recv.load(block, r.count)
			for i := range r.count {
				if nearly(float(got, i), float(want, i)) {
					setWord(want, i, word(got, i))
				}
			}
		}
		a.recv.store(block, want)
	}
}

// reduced returns the result of a reduction, packed.
func (a *attempt) reduced() []byte {
	if a.recv == nil || len(a.results[0].from) == 0 {
		return nil
	}
	return a.recv.load(0, a.results[0].count)
}
