package comm

import "github.com/mica-mpi/mica/internal/match"

// A named call is a private one that may run beside other calls of the application's. Its
// number holds the calls.ID of its function, by which a hang report knows it.
const (
	namedCall  = 1 << 60 // within privateCall, and outside hashedCall
	serialBits = 52
)

func namedNumber(function uint8, serial uint64) uint64 {
	return privateCall | namedCall | uint64(function)<<serialBits | serial%(1<<serialBits)
}

// FunctionOf returns the calls.ID in the number of a named call.
func FunctionOf(sequence uint64) (function uint8, named bool) {
	return uint8(sequence >> serialBits), sequence&(privateCall|hashedCall|namedCall) == privateCall|namedCall
}

// NamedCall returns a call that takes its place in the order of Combine now, and may run later.
func (c *Comm) NamedCall(function uint8) *Call {
	call := new(Call)
	c.beginPrivate(call, namedNumber(function, c.privateCalls.Add(1)))
	return call
}

// GroupCall returns a call among some members, as world ranks, of which this is number rank.
// It is outside the order of calls, and meets the call that each of them makes with the same
// group and tag, the same number of times before. id tells it from all others in the job.
func (c *Comm) GroupCall(function uint8, group []int32, rank int, tag int32) (call *Call, id uint64) {
	series := mix(uint64(function), uint64(tag))
	for _, member := range group {
		series = mix(series, uint64(member))
	}
	call = new(Call)
	call.Init(New(c.Services, Layout{Context: c.Context, Rank: rank, Local: group}, c.Name()), nil)
	call.Sequence = match.PairCall | namedNumber(function, mix(series, c.countInSeries(series)))
	return call, mix(mix(0, c.Context), call.Sequence)
}

// countInSeries returns how often it has been called with series. Call it outside the engine.
func (c *Comm) countInSeries(series uint64) (count uint64) {
	c.Engine.Do(func() {
		if c.series == nil {
			c.series = map[uint64]uint64{}
		}
		c.series[series]++
		count = c.series[series]
	})
	return count
}
