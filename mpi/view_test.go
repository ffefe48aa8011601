package mpi_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/mica-mpi/mica/datatype"
	"github.com/mica-mpi/mica/mpi"
)

// backwards returns the view of s from its last element to its first.
func backwards(s []int32) mpi.Buffer {
	last := datatype.Indexed([]int{1}, []int{len(s) - 1}, datatype.For[int32]())
	return mpi.View(s, len(s), datatype.Resized(last, 0, -4))
}

func TestANegativeExtentInEveryKindOfCall(t *testing.T) {
	const n = 40000 // past the eager limits
	body := func(c *mpi.Comm) error {
		r := c.Rank()
		reversed := counting(0, n)
		slices.Reverse(reversed)
		received, gathered, uneven, sum := unwritten(n), unwritten(4), unwritten(4), unwritten(2)
		request := c.Irecv(backwards(received), 1-r, 0)
		return errors.Join(c.Send(mpi.Slice(counting(0, n)), 1-r, 0), errorOf(request.Wait()), firstDifference(received, reversed),
			c.Allgather(int32s(int32(10*r), int32(10*r+1)), backwards(gathered)), firstDifference(gathered, []int32{11, 10, 1, 0}),
			c.Allgatherv(mpi.Slice(counting(10*r, r+1)), backwards(uneven).Blocks([]int{1, 2}, []int{3, 0})),
			firstDifference(uneven, []int32{0, -1, 11, 10}),
			c.Allreduce(backwards(counting(r, 2)), mpi.Slice(sum), mpi.Sum), firstDifference(sum, []int32{3, 1}),
			hasClass(c.Send(backwards(sum).Sub(1, 2), 1-r, 0), mpi.ErrBuffer))
	}
	overEveryTransport(t, 2, body)
	runGoroutines(t, 2, body, mpi.WithParam("mpi_check_buffers", "true"), mpi.WithParam("mpi_check_collectives", "true"))
}
