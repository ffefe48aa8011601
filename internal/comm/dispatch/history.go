package dispatch

import (
	"fmt"
	"slices"

	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

const historyLength = 8

// Record is a call and its sequence number, in one word so that a report can
// read it while the call is made. Zero is no call.
type Record uint64

func record(call calls.ID, sequence uint64) Record { return Record(sequence<<8 | uint64(call)) }

// Sequence returns the call's number on its communicator.
func (r Record) Sequence() uint64 { return uint64(r >> 8) }

// String returns text such as "Allreduce #41".
func (r Record) String() string { return fmt.Sprintf("%v #%d", calls.ID(r), r.Sequence()) }

// Running returns the blocking call in progress, or 0.
func (c *Comm) Running() Record {
	if running := c.running.Load(); running != retired {
		return Record(running)
	}
	return 0
}

// History returns the last few calls, oldest first.
func (c *Comm) History() (records []Record) {
	for i := range c.history {
		if r := Record(c.history[i].Load()); r != 0 {
			records = append(records, r)
		}
	}
	slices.Sort(records)
	return records
}

// SkipSequence uses up sequence numbers, as that many calls would.
func (c *Comm) SkipSequence(count uint64) { c.sequence.Add(count) }
