package shmem

import (
	"errors"

	"golang.org/x/sys/cpu"

	"github.com/mica-mpi/mica/framework/btl"
)

// reader is the reading end of a ring.
type reader struct {
	_ cpu.CacheLinePad
	ring
	peer int
	// The position last stored.
	reportedFrames, reportedBytes uint64
	_                             cpu.CacheLinePad
}

var errBadLength = errors.New("a frame's length exceeds its ring")

// read delivers up to limit frames, and reports whether there were any.
func (r *reader) read(to btl.Receiver, limit int) (worked bool) {
	for ; limit > 0; limit-- {
		s := r.slot(0)
		stamp := s.stamp.Load()
		if uint32(stamp>>32) != uint32(r.frames+1) {
			break
		}
		var payload []byte
		switch length := int(uint32(stamp)); {
		case length <= inlineBytes:
			payload = s.inline[:length]
		case length <= len(r.bulk)/quarters:
			payload, r.bytes = r.place(length)
		default:
			to.Fail(r.peer, errBadLength)
			return worked
		}
		to.Deliver(r.peer, &s.header, payload)
		r.frames++
		worked = true
		if r.frames-r.reportedFrames >= uint64(len(r.slots)/quarters) || r.bytes-r.reportedBytes >= uint64(len(r.bulk)/quarters) {
			r.report()
		}
	}
	return worked
}

func (r *reader) report() {
	r.reportedFrames, r.reportedBytes = r.frames, r.bytes
	r.readSlots.Store(r.frames)
	r.readBulk.Store(r.bytes)
	r.wake(&r.writerAsleep)
}
