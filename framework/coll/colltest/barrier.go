package colltest

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/mica-mpi/mica/mpi"
)

// barrierLooks is how often the last rank looks for one that left too soon.
const barrierLooks = 8

// checkBarrier has each rank in turn enter last. Those that must wait for it
// tell it when they enter and when they have left.
func (k *checker) checkBarrier(base trial) error {
	d := &driver{forms: base.bind(argument{}, argument{}, nil), form: base.form}
	k.announce(&base)
	if err := d.init(); err != nil {
		return base.describe(err)
	}
	for last := range base.ranks() {
		t := base
		t.root = last
		k.announce(&t)
		if err := k.barrierWithLast(&t, d); err != nil {
			return t.describe(err)
		}
	}
	return d.free()
}

func (k *checker) barrierWithLast(t *trial, d *driver) error {
	cross := func() error {
		if err := d.start(); err != nil {
			return err
		}
		return d.wait()
	}
	switch {
	case t.me == t.root:
		return inTurn(func() error { return t.hearAll(tagEntering) }, func() error { return k.checkNoneLeft(t) },
			cross, func() error { return t.hearAll(tagLeft) })
	case slices.Contains(t.peers, t.root):
		return inTurn(func() error { return t.tell(tagEntering) }, cross, func() error { return t.tell(tagLeft) })
	default:
		return cross()
	}
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// tell does not wait for the last rank, even where sends are synchronous, and so
// cannot stand in for a barrier that fails to.
func (t *trial) tell(tag int) error { return t.control.Bsend(mpi.Buffer{}, t.root, tag) }

func (t *trial) hearAll(tag int) error {
	for _, peer := range t.peers {
		if peer == t.me {
			continue
		}
		if _, err := t.control.Recv(mpi.Buffer{}, peer, tag); err != nil {
			return err
		}
	}
	return nil
}

func (k *checker) checkNoneLeft(t *trial) error {
	for range barrierLooks {
		runtime.Gosched()
		status, found, err := t.control.Iprobe(mpi.AnySource, tagLeft)
		if err != nil {
			return err
		}
		if found {
			k.record(t, fmt.Errorf("rank %d left the barrier before this rank entered", status.Source))
			break
		}
	}
	return nil
}
