package shmem

import (
	"github.com/mica-mpi/mica/framework"
	"github.com/mica-mpi/mica/framework/btl"
)

// Rings is the ends of rings that one btl holds on one rank. A ring carries
// frames one way through zeroed memory of a size that [RingBytes] gave, which is
// aligned to 8 bytes and stays mapped until the btl is closed. Rings polls them, and
// has their other ends wake the engine. Use it inside the engine.
type Rings struct {
	env      *framework.Env
	receiver btl.Receiver
	readers  []*reader
	writers  []*writer
	polls    uint64
}

// NewRings returns an empty set, which costs the engine nothing.
func NewRings(env *framework.Env, receiver btl.Receiver) *Rings {
	return &Rings{env: env, receiver: receiver}
}

// AddWriter takes the writing end of a ring. wakeReader is called, inside this
// rank's engine, when the reader's Env.Wake is due.
func (r *Rings) AddWriter(memory []byte, wakeReader func()) (btl.Endpoint, error) {
	end, err := openRing(memory, wakeReader)
	if err != nil {
		return nil, err
	}
	r.startPolling()
	w := &writer{ring: end, polls: &r.polls}
	r.writers = append(r.writers, w)
	return w, nil
}

// AddReader takes the reading end of a ring that peer writes. wakeWriter is
// called, inside this rank's engine, when the writer's Env.Wake is due.
func (r *Rings) AddReader(peer int, memory []byte, wakeWriter func()) error {
	end, err := openRing(memory, wakeWriter)
	if err != nil {
		return err
	}
	r.startPolling()
	r.readers = append(r.readers, &reader{ring: end, peer: peer})
	return nil
}

// Fail delivers what peer has written, and then reports its failure.
func (r *Rings) Fail(peer int, cause error) {
	for _, end := range r.readers {
		if end.peer == peer {
			end.read(r.receiver, len(end.slots))
		}
	}
	r.receiver.Fail(peer, cause)
}

func (r *Rings) startPolling() {
	if len(r.readers)+len(r.writers) == 0 {
		r.env.AddPoller(framework.Poller{Poll: r.poll, Arm: r.arm, Disarm: r.disarm})
	}
}

// framesPerPoll keeps one busy peer from starving the others.
const framesPerPoll = 64

func (r *Rings) poll() (worked bool) {
	r.polls++
	for _, end := range r.readers {
		if end.read(r.receiver, framesPerPoll) {
			worked = true
		}
	}
	return worked
}

func (r *Rings) arm(func(int, bool)) {
	for _, end := range r.readers {
		end.readerAsleep.Store(1)
	}
	for _, end := range r.writers {
		if end.refused {
			end.writerAsleep.Store(1)
		}
	}
}

func (r *Rings) disarm() {
	for _, end := range r.readers {
		end.readerAsleep.Store(0)
	}
	for _, end := range r.writers {
		if end.refused {
			end.writerAsleep.Store(0)
		}
	}
}
