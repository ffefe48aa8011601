package messages

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

func liveKiB() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc >> 10)
}

// failOnAPair has ranks 0 and 1 make a communicator, call fail on it, and free it.
func failOnAPair(c *mpi.Comm, calls int, fail func(pair *mpi.Comm) error) error {
	pair, err := c.Split([]int{0, 0, mpi.Undefined}[c.Rank()], 0)
	if pair == nil {
		return err
	}
	for i := 0; i < calls && err == nil; i++ {
		err = fail(pair)
	}
	return errors.Join(err, pair.Free())
}

// drain returns once all that any rank has sent so far has arrived.
func drain(c *mpi.Comm) (err error) {
	for range 2 {
		for shift := 1; shift < c.Size(); shift++ {
			_, shiftErr := c.Sendrecv(mpi.Buffer{}, (c.Rank()+shift)%c.Size(), 0, mpi.Buffer{}, (c.Rank()+c.Size()-shift)%c.Size(), 0)
			err = errors.Join(err, shiftErr)
		}
	}
	return err
}

func TestFailuresAreDroppedWithTheirCommunicator(t *testing.T) {
	uneven := func(pair *mpi.Comm) mpi.Buffer { return mpi.Slice(make([]int32, 1+pair.Rank())) }
	refused := func(err error) error {
		if errors.Is(err, mpi.ErrTruncate) {
			return nil
		}
		return hasClass(err, mpi.ErrMismatch)
	}
	allreduce := func(pair *mpi.Comm) error { return refused(pair.Allreduce(mpi.InPlace, uneven(pair), mpi.Sum)) }
	for _, tc := range []struct {
		name, coll   string
		pairs, calls int
		fail         func(pair *mpi.Comm) error
	}{
		{"Allreduce", "^sm", 1, effort(failedCalls, 1000), allreduce},
		{"Allreduce_in_sm", "", 1, effort(failedCalls, 1000), allreduce},
		{"many_pairs", "^sm", effort(failedCalls/20, 100), 2, allreduce},
		// The root runs ahead, and hears of the failures only after it has freed the pair.
		{"Ibcast", "", 1, effort(failedCalls, 1000), func(pair *mpi.Comm) error {
			if err := errorOf(pair.Ibcast(uneven(pair), 0).Wait()); err != nil || pair.Rank() != 0 {
				return refused(err)
			}
			return nil
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			overEveryTransport(t, 3, func(c *mpi.Comm) error {
				err := errors.Join(failOnAPair(c, 2, tc.fail), drain(c))
				before := liveKiB()
				err = errors.Join(err, drain(c))
				for i := 0; i < tc.pairs && err == nil; i++ {
					err = failOnAPair(c, tc.calls, tc.fail)
				}
				if err = errors.Join(err, drain(c)); err != nil {
					return err
				}
				left := liveKiB() - before
				if c.Transport(0) != "inproc" && c.Transport(1) != "inproc" {
					fmt.Printf("rank %d keeps %d KiB\n", c.Rank(), left)
				}
				// The free lists of messages may have filled, to about 300 KiB.
				if left > 512 {
					err = fmt.Errorf("%d failed calls have left %d KiB", tc.pairs*tc.calls, left)
				}
				return errors.Join(err, drain(c))
			}, "coll="+tc.coll)
		})
	}
}
