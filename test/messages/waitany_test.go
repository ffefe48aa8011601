package messages

import (
	"errors"
	"testing"

	"github.com/mica-mpi/mica/mpi"
)

// A search of a long list resumes where the last one ended.
func TestWaitAnyFindsEveryPlaceOfALongList(t *testing.T) {
	const length = 1000
	err := mpi.Run(1, func(c *mpi.Comm) (err error) {
		reports := func(rs []*mpi.Request, want int) {
			index, _, waitErr := mpi.WaitAny(rs...)
			err = errors.Join(err, waitErr, equal("the index", index, want))
		}
		rs := make([]*mpi.Request, length)
		for tag := range rs {
			rs[tag] = c.Irecv(mpi.Buffer{}, 0, tag)
		}
		for _, tag := range []int{700, 699, length - 1, 0, 701, 1, 900} {
			err = errors.Join(err, c.Send(mpi.Buffer{}, 0, tag))
			reports(rs, tag)
		}
		// The last search ended beyond the end of this list.
		err = errors.Join(err, c.Send(mpi.Buffer{}, 0, 5))
		reports(rs[:600], 5)
		for _, r := range rs {
			err = errors.Join(err, r.Cancel(), errorOf(r.Wait()))
		}
		reports(rs, mpi.Undefined)

		// A list that is complete from the start is reported in order.
		for i := range rs {
			rs[i] = c.Isend(mpi.Buffer{}, mpi.ProcNull, 0)
		}
		for i := range rs {
			reports(rs, i)
		}
		reports(make([]*mpi.Request, length), mpi.Undefined)
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
