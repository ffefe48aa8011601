package bufcheck

import (
	"github.com/cespare/xxhash/v2"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/errs"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
	"github.com/mica-mpi/mica/internal/request"
)

// owner is a request's operation with its buffers. It is a request.Checked.
type owner struct {
	request.Operation
	checker    *Checker
	call       calls.ID
	send, recv []datatype.Buffer

	// sendSum and recvSum are what the buffers should hold; recvSum only while
	// recvFixed, since a running collective may write its receive buffers at any time.
	sendSum, recvSum uint64
	recvFixed        bool

	owning, completed, checkEnded bool
	checkErr                      error // kept until the next run, so that Wait can repeat it
}

func checksum(buffers []datatype.Buffer) uint64 {
	var piece [4096]byte
	sum := xxhash.New()
	for _, b := range buffers {
		for offset := 0; offset < b.Len(); offset += len(piece) {
			b.PackAt(piece[:], offset)
			_, _ = sum.Write(piece[:min(len(piece), b.Len()-offset)]) // never fails
		}
	}
	return sum.Sum64()
}

// acquire takes the buffers for a run. If another request owns a receive buffer, it
// fails r instead, and reports false.
func (o *owner) acquire(r *request.Record, recvFixed bool) bool {
	sendSum, recvSum := checksum(o.send), uint64(0)
	if recvFixed {
		recvSum = checksum(o.recv)
	}
	c := o.checker
	c.mu.Lock()
	c.remove(o)
	o.sendSum, o.recvSum, o.recvFixed = sendSum, recvSum, recvFixed
	o.completed, o.checkEnded, o.checkErr = false, false, nil
	err := c.findOwner(o.recv)
	if err == nil {
		c.add(o)
	}
	c.mu.Unlock()
	if err != nil {
		c.reporter.Settle(r, request.Nothing, err)
	}
	return err == nil
}

func (o *owner) verify() {
	const changed = "the %s buffer was changed while the request owned it; wait for the request first"
	switch {
	case checksum(o.send) != o.sendSum:
		o.checkErr = errs.New(errs.ErrBuffer, changed, "send")
	case o.recvFixed && checksum(o.recv) != o.recvSum:
		o.checkErr = errs.New(errs.ErrBuffer, changed, "receive")
	}
}

// complete is called just before the run completes. deliver, if not nil, writes the
// receive buffer.
func (o *owner) complete(deliver func()) {
	o.checker.mu.Lock()
	defer o.checker.mu.Unlock()
	if o.owning {
		o.verify()
	}
	if deliver != nil {
		deliver()
	}
	if o.checkEnded {
		o.checker.remove(o)
	} else if o.owning {
		o.recvSum, o.recvFixed, o.completed = checksum(o.recv), true, true
	}
}

func (o *owner) EndCheck() {
	o.checker.mu.Lock()
	defer o.checker.mu.Unlock()
	if o.checkEnded = true; o.owning && o.completed {
		o.verify()
		o.checker.remove(o)
	}
}

func (o *owner) CheckErr() error {
	o.checker.mu.Lock()
	defer o.checker.mu.Unlock()
	return o.checkErr
}

func (o *owner) Free(r *request.Record) error {
	if err := o.Operation.Free(r); err != nil {
		return err
	}
	o.checker.mu.Lock()
	defer o.checker.mu.Unlock()
	o.checker.remove(o)
	o.checkErr = nil
	return nil
}
