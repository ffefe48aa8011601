package comm

import "slices"

const historyLength = 8

// Record is a call and its sequence number, in one word so that a report can
// read it while the call is made. Zero is no call.
type Record uint64

func record(function uint8, sequence uint64) Record { return Record(sequence<<8 | uint64(function)) }

// Sequence returns the call's number on its communicator.
func (r Record) Sequence() uint64 { return uint64(r >> 8) }

// Function returns the calls.ID of the function that was called.
func (r Record) Function() uint8 { return uint8(r) }

// NextSequence numbers a call of the application's, and notes it in the history.
func (c *Comm) NextSequence(function uint8) uint64 {
	sequence := c.sequence.Add(1)
	c.history[sequence%historyLength].Store(uint64(record(function, sequence)))
	return sequence
}

// SkipSequence uses up sequence numbers, as that many calls would.
func (c *Comm) SkipSequence(count uint64) { c.sequence.Add(count) }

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
