package metrics

import (
	"cmp"
	"math/bits"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/framework/coll"
	"github.com/mica-mpi/mica/internal/diagnose/calls"
)

// A component names its algorithms as it likes, so the label is bounded here.
const (
	maxAlgorithms     = 32 // of one component in one slot
	maxAlgorithmBytes = 64
	otherAlgorithm    = "other"
	unnamedAlgorithm  = "unnamed"
)

// The histogram's bounds are firstBound times the powers of four, up to 17 s.
const (
	firstBound = 250 * time.Nanosecond
	bounds     = 14
)

// Collectives accumulates finished collective calls. The zero value is ready.
type Collectives struct {
	// Each slot has a list, which only ever grows at its head.
	slots [len(calls.Counts{})]atomic.Pointer[series]
}

// series is the figures of one slot, component and algorithm.
type series struct {
	component, algorithm string
	next                 *series

	bytes, nanoseconds atomic.Uint64
	buckets            [bounds + 1]atomic.Uint64
}

// Observe is a dispatch.Observer. It takes no lock, and allocates only for a new series.
func (c *Collectives) Observe(a *coll.Args, form coll.Form, component, algorithm string, took time.Duration) {
	t := c.series(calls.Collective(a.Operation, form), component, cmp.Or(algorithm, unnamedAlgorithm))
	t.bytes.Add(uint64(max(sideBytes(&a.Send, a.SendBlocks), sideBytes(&a.Recv, a.RecvBlocks))))
	t.nanoseconds.Add(uint64(took))
	t.buckets[bucketOf(took)].Add(1)
}

func sideBytes(whole *datatype.Buffer, blocks []datatype.Buffer) int {
	if len(blocks) == 0 {
		return whole.Len()
	}
	bytes := 0
	for i := range blocks {
		bytes += blocks[i].Len()
	}
	return bytes
}

func bucketOf(took time.Duration) int {
	return min((bits.Len64(uint64((took-1)/firstBound))+1)/2, bounds)
}

func (c *Collectives) series(slot calls.ID, component, algorithm string) *series {
	for {
		head, siblings := c.slots[slot].Load(), 0
		for t := head; t != nil; t = t.next {
			if t.component == component {
				if t.algorithm == algorithm {
					return t
				}
				siblings++
			}
		}
		fits := siblings < maxAlgorithms && len(algorithm) <= maxAlgorithmBytes && utf8.ValidString(algorithm)
		if !fits && algorithm != otherAlgorithm {
			algorithm = otherAlgorithm
		} else if t := (&series{component: component, algorithm: algorithm, next: head}); c.slots[slot].CompareAndSwap(head, t) {
			return t
		}
	}
}

func (c *Collectives) collect(out chan<- prometheus.Metric) {
	for slot := range calls.ID(calls.Count()) {
		for t := c.slots[slot].Load(); t != nil; t = t.next {
			var count uint64
			cumulative := make(map[float64]uint64, bounds)
			for i := range t.buckets {
				if count += t.buckets[i].Load(); i < bounds {
					cumulative[float64(firstBound<<(2*i))/float64(time.Second)] = count
				}
			}
			labels := []string{slot.Label(), t.component, t.algorithm}
			seconds := float64(t.nanoseconds.Load()) / float64(time.Second)
			out <- collectiveCalls.sample(float64(count), labels...)
			out <- collectiveBytes.sample(float64(t.bytes.Load()), labels...)
			out <- prometheus.MustNewConstHistogram(collectiveDuration.desc, count, seconds, cumulative, labels...)
		}
	}
}
