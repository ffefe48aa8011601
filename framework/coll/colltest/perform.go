package colltest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/mpi"
)

// The tags of the kit's own messages.
const (
	tagLeaders = iota
	tagBits
	tagEntering
	tagLeft
)

// perform runs trials of one slot, all outstanding at once.
func (k *checker) perform(trials ...trial) error {
	attempts := make([]*attempt, len(trials))
	for i := range trials {
		attempts[i] = newAttempt(&trials[i])
	}
	if err := k.each(attempts, (*driver).init); err != nil {
		return err
	}
	first, runs := attempts[0], 1
	if first.form == coll.Persistent {
		runs = max(2, len(trials))
	}
	for range runs {
		if err := k.runOnce(attempts, first.seed+uint64(len(attempts))); err != nil {
			return err
		}
	}
	if first.data.inexact {
		if err := k.compareBits(first); err != nil {
			return err
		}
	}
	return k.each(attempts, (*driver).free)
}

// each takes the attempts through one step.
func (k *checker) each(attempts []*attempt, step func(*driver) error) error {
	for _, a := range attempts {
		k.announce(a.trial)
		if err := step(&a.driver); err != nil {
			return a.describe(err)
		}
	}
	return nil
}

// runOnce runs the attempts on the data of consecutive seeds. Odd ranks wait for
// them in reverse, and start them so too if they are persistent.
func (k *checker) runOnce(attempts []*attempt, seed uint64) error {
	for i, a := range attempts {
		a.prepare(seed + uint64(i))
	}
	starts, waits := attempts, slices.Clone(attempts)
	if attempts[0].me%2 == 1 {
		slices.Reverse(waits)
	}
	if attempts[0].form == coll.Persistent {
		starts = waits
	}
	if err := k.each(starts, (*driver).start); err != nil {
		return err
	}
	if err := k.each(waits, (*driver).wait); err != nil {
		return err
	}
	for _, a := range attempts {
		k.record(a.trial, a.verify())
		if err := a.compareRest(); k.KeepsInput {
			k.record(a.trial, err)
		} else if err != nil && k.warning == nil {
			k.warning = a.describe(err)
		}
	}
	return nil
}

// compareBits checks that rounding is the same again, and on the other ranks.
func (k *checker) compareBits(a *attempt) error {
	mine := a.reduced()
	if err := k.runOnce([]*attempt{a}, a.seed); err != nil {
		return err
	}
	if !bytes.Equal(mine, a.reduced()) {
		k.record(a.trial, errors.New("a second run on the same input gave other bits"))
	}
	if a.op != coll.Allreduce {
		return nil
	}
	rank, size := a.comm.Rank(), len(a.group)
	next, previous := a.group[(rank+1)%size], a.group[(rank+size-1)%size]
	theirs := make([]byte, len(mine))
	if _, err := a.control.Sendrecv(mpi.Slice(mine), next, tagBits, mpi.Slice(theirs), previous, tagBits); err != nil {
		return a.describe(err)
	}
	if !bytes.Equal(mine, theirs) {
		k.record(a.trial, fmt.Errorf("the result's bits differ from those of rank %d", previous))
	}
	return nil
}
